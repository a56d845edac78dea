"""What holds whichever engine runs the code."""

import socket

import pytest

from backstay_sandbox.contract import Limits
from backstay_sandbox.engines import open_sandbox
from backstay_sandbox.workspace import SCRATCH_BYTES
from tests.sandbox.marks import needs_bubblewrap


@pytest.fixture(
    scope="module",
    params=["monty", pytest.param("bubblewrap", marks=[needs_bubblewrap, pytest.mark.slow])],
)
def run(request):
    sandbox = open_sandbox(request.param)
    return lambda code, files={}, **limits: sandbox.run(code, Limits(**limits), files=files)


async def test_code_cannot_read_or_write_host_files(run, tmp_path):
    file = tmp_path / "file"
    file.write_text("private")

    for path in (str(file), f"../../..{file}", __file__):
        read = await run(f"print(open({path!r}).read())")
        assert (read.failure, read.stdout) == ("exception", "")
    written = await run(f"open({str(file)!r}, 'w').write('changed')")

    assert (written.failure, file.read_text()) == ("exception", "private")


async def test_code_cannot_read_our_environment(run, monkeypatch):
    monkeypatch.setenv("A_SECRET", "private")

    result = await run("import os\nprint('ran')\nprint(os.getenv('A_SECRET'), os.environ)")

    assert result.stdout.startswith("ran")
    assert "private" not in result.stdout + result.stderr


async def test_code_cannot_reach_a_listener_on_loopback(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = listener.getsockname()

        for code in (
            f"import socket\nsocket.create_connection({address})",
            f"import asyncio\nasyncio.run(asyncio.open_connection(*{address}))",
        ):
            assert (await run(code)).failure == "exception"

        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_a_run_sees_nothing_of_an_earlier_one(run):
    write = (
        "kept = 1\nfor path in ('note', 'outputs/a'):\n    with open(path, 'w') as f: f.write('1')"
    )
    assert (await run(write, {"input": b"1"})).files == {"a": b"1"}

    later = await run("import os\nprint(os.listdir('.'), os.listdir('outputs'))\nkept")

    assert (later.stdout, later.files) == ("['outputs'] []\n", {})
    assert later.detail.startswith("NameError")


async def test_an_endless_loop_ends_at_its_limit_and_keeps_what_it_made(run):
    code = "with open('outputs/a', 'w') as f: f.write('1')\nprint('before')\nwhile True: pass"

    result = await run(code, seconds=1)

    assert (result.failure, result.seconds) == ("timeout", 1)
    assert (result.stdout, result.files) == ("before\n", {"a": b"1"})


async def test_endless_output_is_cut_at_its_limit_and_the_run_fails(run):
    result = await run("while True: print('x' * 10**6)", seconds=1, output_bytes=100)

    assert (result.stdout, result.truncated) == ("x" * 100, True)
    assert result.failure is not None


@pytest.mark.parametrize("more", ["[0] * 1000", "str(len(x))"])
async def test_endless_allocation_ends_at_its_limit(run, more):
    code = f"print('before')\nx = []\nwhile True: x.append({more})"

    result = await run(code, memory_bytes=48 * 2**20)

    assert (result.failure, result.stdout) == ("memory_limit", "before\n")


async def test_endless_writing_ends_at_its_limit(run):
    code = (
        "for n in range(999):\n    with open(str(n), 'w') as f: f.write('x' * 2**22)\n    print(n)"
    )

    result = await run(code)

    assert result.detail.startswith("OSError")
    assert 0 < len(result.stdout.split()) <= SCRATCH_BYTES / 2**22


async def test_making_files_without_end_is_stopped(run):
    result = await run("for n in range(10**9): open(str(n), 'w').close()")

    assert result.failure == "exception"
    assert "files and folders" in result.detail or "limit 1000" in result.detail


async def test_files_go_in_and_come_out_unchanged_up_to_the_limit(run):
    data = bytes(range(256)) * (Limits().file_bytes // 256)
    code = """if True:
        import os
        os.mkdir('outputs/é')
        with open('outputs/é/字.bin', 'wb') as f: f.write(open('in/字.bin', 'rb').read())
        open('outputs/empty', 'w').close()
        open('scratch', 'w').close()
    """

    result = await run(code, {"in/字.bin": data})

    assert (result.failure, result.files == {"é/字.bin": data, "empty": b""}) == (None, True)


@pytest.mark.parametrize(
    ("names", "size", "kept", "cause"),
    [
        ("'abc'", 2**21, 2, "4 MiB"),
        ("range(101)", 0, 100, "100 files"),
        ("['a', 'b/' + 'c' * 254]", 0, 1, "255 bytes"),
    ],
)
async def test_too_many_outputs_fail_the_run_and_those_that_fit_are_kept(
    run, names, size, kept, cause
):
    code = f"""if True:
        import os
        for name in {names}:
            if '/' in str(name): os.mkdir('outputs/b')
            with open(f'outputs/{{name}}', 'w') as f: f.write('x' * {size})
    """

    result = await run(code)

    assert (result.failure, len(result.files)) == ("exception", kept)
    assert cause in result.detail


async def test_code_that_fails_is_told_too_that_its_files_were_left_out(run):
    code = "with open('outputs/a', 'w') as f: f.write('x' * 2**23)\nraise ValueError('e' * 500)"

    result = await run(code)

    assert (result.detail[:15], result.files) == ("ValueError: eee", {})
    assert result.detail.endswith("4 MiB under outputs/, so files were left out.")
