"""The sandbox's default limits on each engine: just below, just above and at 100 times."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

import pytest

from tests.features.python.test_python_files import download, python_input
from tests.sandbox.marks import needs_bubblewrap
from tests.support import caps
from tests.support.caps import MIB
from tests.support.files import upload
from tests.support.installation import Installation

pytestmark = pytest.mark.slow

# The code inherits the kernel's cap, which must not be what stops it.
capped = partial(caps.capped, growth=96 * MIB, headroom=2048 * MIB)


@pytest.fixture(scope="module")
async def engines(cluster):
    names = ["monty"] if needs_bubblewrap.args[0] else ["monty", "bubblewrap"]
    async with AsyncExitStack() as stack:
        engines = {}
        for name in names:
            installation = Installation(await cluster.migrated_database(f"limits_{name}"))
            engines[name] = await stack.enter_async_context(installation)
            await installation.serve(BACKSTAY_SANDBOX=name)
        yield engines
        for installation in engines.values():
            assert await installation.audit() == []
            assert " ERROR " not in installation.servers[0].log


@pytest.fixture(params=["monty", pytest.param("bubblewrap", marks=needs_bubblewrap)])
async def app(request, engines, new_app):
    app = await new_app(engines[request.param])
    app.server = engines[request.param].servers[0]
    return app


async def run(app, code, *files):
    body = {"user": "u1", "tool": "run_python", "input": python_input(code, *files)}
    async with capped(app.server):
        return await app.post("/v1/tool-runs?wait=25", body)


def assert_failed(done, code, naming):
    assert (done["status"], done["error"]["code"]) == ("failed", code), done["error"]
    assert naming in done["error"]["detail"]


async def test_time(engines, new_app):
    """On every engine at once, since it takes 30 seconds."""

    async def sleep(app, seconds):
        input = python_input(f"import time\ntime.sleep({seconds})")
        body = {"user": "u1", "tool": "run_python", "input": input}
        started = await app.post("/v1/tool-runs?wait=25", body)
        return await app.get(f"/v1/tool-runs/{started['id']}?wait=25")

    async def try_on(installation):
        app = await new_app(installation)
        await app.put("/v1/tools/run_python", {"price_micros_per_second": 1000})
        async with capped(installation.servers[0], seconds=45):
            below, *above = await asyncio.gather(*(sleep(app, each) for each in (28, 31, 3000)))
        assert below["status"] == "succeeded"
        for done in above:
            assert_failed(done, "timeout", "30 seconds")
            assert done["charge_micros"] == 30_000
        refusal = await app.put("/v1/tools/run_python", {"timeout_seconds": 31}, expect=400)
        assert "at most 30" in refusal["detail"]

    await asyncio.gather(*map(try_on, engines.values()))


async def test_memory(app):
    """The interpreter's own memory counts too."""
    assert (await run(app, f"len('x' * {480 * MIB})"))["output"]["stdout"] == f"{480 * MIB}\n"
    for size in (513 * MIB, 51_200 * MIB):
        assert_failed(await run(app, f"len('x' * {size})"), "memory_limit", "512 MiB")


async def test_output(app):
    for size in (2**16, 2**16 + 1, 100 * 2**16):
        done = await run(app, f"print('x' * {size}, end='')")
        assert (done["status"], done["output"]["truncated"]) == ("succeeded", size > 2**16)
        assert done["output"]["stdout"] == "x" * 2**16


async def test_files_that_go_in(app):
    whole, byte = [await upload(app, "a", "a/b", bytes(size)) for size in (25 * MIB, 1)]
    code = "len(open('0', 'rb').read())"

    assert (await run(app, code, (whole, "0")))["output"]["stdout"] == f"{25 * MIB}\n"
    for ids in ([whole, byte], [whole] * 100):
        files = [(id, str(number)) for number, id in enumerate(ids)]
        assert_failed(await run(app, code, *files), "invalid_input", "25 MiB")


async def test_files_that_come_out(app):
    def writing(*sizes):
        loop = f"for n, size in enumerate({list(sizes)}):\n"
        return loop + "    with open(f'outputs/{n}', 'w') as f: f.write('x' * size)"

    for more in ([], [1], [4 * MIB] * 99):
        done = await run(app, writing(4 * MIB, *more))

        (kept,) = done["output"]["files"]
        assert len((await download(app, kept)).content) == 4 * MIB
        if more:
            assert_failed(done, "exception", "4 MiB")
        else:
            assert done["status"] == "succeeded"
