"""The `stream` function: the application on uvicorn, behind the Lambda Web Adapter.

The bundle's `run.sh` starts it. An invocation ends with its response, and the environment then
freezes. So the end of a response is held back until the turn or call that it started has
ended or yielded.
"""

import asyncio
import time
from typing import Any

import msgspec
import uvicorn

from backstay_functions.app import UVICORN_OPTIONS, create_app
from backstay_functions.lambdas import reporting
from backstay_functions.lambdas.environment import invocation, loop, runtime
from backstay_functions.lambdas.gateway import BUFFERED_RESUME, with_route_path
from backstay_functions.settings import port, seconds

_CLOSING_SECONDS = 1
# Lambda is not told when a client hangs up, and goes on billing for its stream. So a stream that
# runs no turn ends after this long, and a client that is still there reconnects.
_FOLLOW_SECONDS = seconds("BACKSTAY_FOLLOW_SECONDS", default=60)

_app = create_app(runtime)


class _Context(msgspec.Struct):
    request_id: str
    deadline: int  # This is Unix time, in milliseconds.


class _HeldResponse:
    """Passes a stream's chunks on at once, and holds whatever would complete the response."""

    def __init__(self, scope: Any, send: Any, deadline: float) -> None:
        self._scope = scope
        self._send = send
        self._deadline = deadline
        self._start: dict[str, Any] | None = None

    async def send(self, message: Any) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            return
        if not message.get("more_body"):
            await self.await_jobs()
            # Lambda can hang on a streamed response that has no body.
            if self._start and not message.get("body"):
                self._start = _with_room_for_a_body(self._scope, self._start)
                message = message | {"body": b"\n"}
        if self._start:
            start, self._start = self._start, None
            await self._send(start)
        await self._send(message)

    async def await_jobs(self) -> None:
        """Wait for the jobs and calls that this process runs, until shortly before the deadline."""
        if tasks := runtime.leases.tasks:
            await asyncio.wait(tasks, timeout=self._deadline - time.monotonic() - _CLOSING_SECONDS)
        reporting.flush()


def _with_room_for_a_body(scope: Any, start: dict[str, Any]) -> dict[str, Any]:
    """Change an empty response's status and headers so that it can carry one byte."""
    status = start["status"]
    headers = [each for each in start["headers"] if each[0] != b"content-length"]
    if status == 204 and scope["path"].startswith("/v1/chat/"):
        # The location is relative, so it keeps the origin, the stage and the credential.
        location = b"?".join(filter(None, [BUFFERED_RESUME, scope["query_string"]]))
        status, headers = 307, [*headers, (b"location", location)]
    return start | {"status": 200 if status == 204 else status, "headers": headers}


async def app(scope: Any, receive: Any, send: Any) -> None:
    """Serve one request as an invocation, whose id and deadline the adapter puts in a header."""
    scope = with_route_path(scope, scope["raw_path"], runtime.public_url)
    # The adapter overwrites this header, so a client cannot forge it.
    header = dict(scope["headers"]).get(b"x-amzn-lambda-context")
    if header is None:  # This is the adapter's readiness check, and not an invocation.
        await _app(scope, receive, send)
        return
    context = msgspec.json.decode(header, type=_Context)
    with invocation(context.request_id, context.deadline - time.time() * 1000) as deadline:
        response = _HeldResponse(scope, send, deadline)
        state = {"deadline": deadline, "follow_seconds": _FOLLOW_SECONDS}
        await _app(scope | {"state": state}, receive, response.send)
        # If the connection broke, the response had no end to hold back.
        await response.await_jobs()


def main() -> None:
    config = uvicorn.Config(
        app,
        host="127.0.0.1",
        port=port("AWS_LWA_PORT", default=8080),
        # After a freeze, a timer that is overdue would close the connection that is being reused.
        timeout_keep_alive=24 * 3600,
        **UVICORN_OPTIONS,
    )
    runtime.egress.prepare()
    loop.run_until_complete(uvicorn.Server(config).serve())


if __name__ == "__main__":
    main()
