"""The engine that runs CPython in a Lambda function, whose environments each serve one user."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec

from backstay_core.aws import cause_of, open_client
from backstay_core.errors import Unavailable
from backstay_core.logs import logger
from backstay_sandbox import endings, payloads, pieces
from backstay_sandbox.bubblewrap import LIBRARIES, describe
from backstay_sandbox.contract import Execution, RunArguments, Sandbox

# Lambda limits both the request and the response to this size. The longest result fits, and a
# larger request is sent in `pieces`.
PAYLOAD_BYTES = 6 * 2**20

# This allows for a cold start. It must stay within the spare time of the tool run's lease.
_GRACE_SECONDS = 8
_ROUNDS = 3
_SCATTERED = endings.raised("The files did not all reach the sandbox, so no code ran. Try again.")


class LambdaSandbox(Sandbox):
    """A `Sandbox` that invokes `function`, which must call `runner.run`."""

    name = "lambda"
    description = describe(list(LIBRARIES))

    def __init__(self, function: str) -> None:
        self._function = function

    async def _execute(self, run: RunArguments) -> Execution:
        limits = run.limits
        request = await asyncio.to_thread(payloads.write_request, run.code, run.files, limits)
        # The user's id is hashed, because it may hold any character and Lambda logs this value.
        owner = f"{run.tenant_id}:{hashlib.sha256(run.user.encode()).hexdigest()}"
        timeout = limits.seconds + _GRACE_SECONDS
        # A long run in the shared thread pool would delay the wake-ups of jobs.
        thread = ThreadPoolExecutor(1)
        is_over = threading.Event()
        run.on_start()
        started = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                call = thread.submit(self._send, request, owner, timeout + 1, is_over)
                answer = await asyncio.wrap_future(call)
        except TimeoutError:
            return payloads.without_result(endings.timed_out(limits.seconds), limits.seconds)
        finally:
            is_over.set()
            thread.shutdown(wait=False)
        seconds = time.monotonic() - started
        if answer is None:  # The code itself can forge such answers, so the time is billed.
            return payloads.without_result(_SCATTERED, min(seconds, limits.seconds))
        return payloads.read_result(answer, limits, seconds)

    def _send(
        self, request: bytes, owner: str, seconds: float, is_over: threading.Event
    ) -> bytes | None:
        """Return the function's answer, or None if it never had the whole request.

        Nothing is retried, and a failure raises `Unavailable`. So the connection must be new,
        because a kept one may have died while Lambda had this process frozen.
        """
        try:
            with closing(open_client("lambda", read_seconds=seconds, attempts=1)) as client:

                def invoke(payload: bytes) -> bytes:
                    answer = client.invoke(
                        FunctionName=self._function, TenantId=owner, Payload=payload
                    )
                    result: bytes = answer["Payload"].read()
                    if "FunctionError" in answer:  # The code can cause this, so it is billed.
                        logger.warning("the sandbox function failed, as its own log may explain")
                        return b""
                    return result

                if len(request) <= PAYLOAD_BYTES:
                    return invoke(request)
                return send_in_pieces(request, invoke, is_over)
        except Exception as error:
            raise Unavailable(
                f"The sandbox function cannot be used: {cause_of(error)}. "
                "Try again, or ask the operator to check BACKSTAY_SANDBOX_FUNCTION."
            ) from None


def send_in_pieces(
    request: bytes, invoke: Callable[[bytes], bytes], is_over: threading.Event
) -> bytes | None:
    """Send pieces until one environment has them all, and return its answer to the request.

    Each round repeats its pieces once more, so that environments which take turns all get them.
    """
    upload = pieces.Upload(request)
    missing = list(range(upload.count))
    for repeats in range(1, _ROUNDS + 1):
        for index in sorted(missing[: upload.count] * repeats):
            if is_over.is_set():
                return None
            answer = invoke(msgspec.json.encode(upload.piece(index)))
            try:
                missing = msgspec.json.decode(answer, type=pieces.Missing)["missing"]
            except (ValueError, RecursionError):
                return answer
    return None
