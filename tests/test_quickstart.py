"""The quickstart's `bash` blocks work when pasted, in order."""

import asyncio
import json
import re
from asyncio.subprocess import PIPE
from pathlib import Path

from tests.support.commands import plain_env
from tests.support.installation import BACKSTAY

QUICKSTART = (Path(__file__).parents[1] / "docs/quickstart.md").read_text()


async def test_the_quickstart_works_as_written(tmp_path):
    script = "\n".join(re.findall(r"```bash\n(.*?)```", QUICKSTART, re.DOTALL))
    env = plain_env()
    dev = await asyncio.create_subprocess_exec(
        *BACKSTAY, "dev", "--json", "--port=0", f"--data={tmp_path}", env=env, stdout=PIPE
    )
    try:
        ready = json.loads(await dev.stdout.readline())
        env |= {"BACKSTAY_URL": ready["url"], "BACKSTAY_API_KEY": ready["api_key"]}
        shell = await asyncio.create_subprocess_exec("bash", "-ec", script, env=env, stdout=PIPE)
        output = (await shell.communicate())[0].decode()
    finally:
        dev.terminate()
        await dev.wait()

    assert shell.returncode == 0
    assert "request_id" not in output
    assert "Python printed: 7006652" in output
    assert "[demo-large: scripted, not a real model]" in output
    assert 0 < json.loads(output.splitlines()[-1])["balance_micros"] < 1_000_000
