"""Real models, served on loopback. The first run downloads them."""

import asyncio
import os
import socket
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import pytest

NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


@asynccontextmanager
async def serving(http, *command):
    """Run `command` with a free port as its last argument, and yield its base URL once it is up."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    env = os.environ | NO_TELEMETRY
    process = await asyncio.create_subprocess_exec(*command, str(port), env=env)
    try:
        while True:
            assert process.returncode is None, f"{command[-1]} did not start."
            with suppress(httpx.TransportError):
                if (await http.get(f"{url}/models")).status_code != 503:  # It is still loading.
                    break
            await asyncio.sleep(0.2)
        yield url
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


@pytest.fixture(scope="session")
async def media_models(http):
    python = Path(sys.prefix, "models/bin/python")
    async with serving(http, python, Path(__file__).with_name("server.py")) as url:
        yield url


@pytest.fixture(scope="session")
async def chat_model(http):
    if "BACKSTAY_TEST_DATA" not in os.environ:
        pytest.skip("BACKSTAY_TEST_DATA names the folder with the local model's server.")
    async with serving(
        http, Path(os.environ["BACKSTAY_TEST_DATA"], "tools/local-model/serve")
    ) as url:
        yield url
