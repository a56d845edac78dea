"""The built-in `run_python`."""

from collections.abc import Callable

from backstay_core.errors import InvalidRequest, Misconfigured, TooLarge, Unavailable
from backstay_files.quotas import StorageFull
from backstay_files.storage import FileStorage
from backstay_files.tool_files import read_inputs, store_outputs
from backstay_jobs.runtime import Runtime
from backstay_jobs.statuses import Failure
from backstay_sandbox.contract import Limits
from backstay_sandbox.workspace import MAX_INPUT_BYTES, find_path_problem
from backstay_sessions.builtin_tools import OutsideTool, object_schema, string_schema
from backstay_sessions.tools.runs import Outcome, ToolRun


async def run_python(
    runtime: Runtime, tenant_id: str, run: ToolRun, seconds: float, on_start: Callable[[], None]
) -> Outcome:
    """Run the code with the files that it asks for, and keep the files that it writes."""
    limits = Limits(seconds)
    try:
        inputs = await _inputs(runtime.storage, tenant_id, run)
    except (InvalidRequest, TooLarge) as error:
        return Outcome(error=Failure("invalid_input", error.detail))
    except Misconfigured as error:
        return Outcome(error=Failure.of(error))

    code = run.input["code"]
    done = await runtime.sandbox.run(code, limits, on_start, tenant_id, inputs, run.user)
    printed = {"stdout": done.stdout, "stderr": done.stderr, "truncated": done.truncated}
    try:
        kept = await store_outputs(runtime.storage, tenant_id, run.user, run.id, done.files)
    except StorageFull as error:
        return Outcome({"files": [], **printed}, Failure.of(error), done.seconds)
    except (Misconfigured, Unavailable) as error:  # This is our fault, so the time is not charged.
        return Outcome({"files": [], **printed}, Failure.of(error))
    files = [
        {"file_id": each.id, "name": each.name, "media_type": each.media_type} for each in kept
    ]
    failure = Failure(done.failure, done.detail) if done.failure else None
    # A model is shown only the start of a long output, so the files come first.
    return Outcome({"files": files, **printed}, failure, done.seconds)


async def _inputs(storage: FileStorage, tenant_id: str, run: ToolRun) -> dict[str, bytes]:
    asked = run.input.get("files", [])
    ids, paths = [each["file_id"] for each in asked], [each["path"] for each in asked]
    if fault := find_path_problem(paths):
        raise InvalidRequest(fault)
    contents = await read_inputs(storage, tenant_id, run.user, ids, MAX_INPUT_BYTES)
    return dict(zip(paths, contents, strict=True))


RUN_PYTHON = OutsideTool(
    name="run_python",
    description=lambda sandbox: sandbox.description,
    input_schema=object_schema(
        "code",
        code=string_schema("The Python code to run."),
        files={
            "type": "array",
            "description": "The user's files that the code may read, each with its path.",
            "maxItems": 100,
            "items": object_schema(
                "file_id", "path", file_id={"type": "string"}, path={"type": "string"}
            ),
        },
    ),
    run=run_python,
    is_timed=True,
    reads_files=True,
)
