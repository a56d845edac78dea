"""Files in and out of `run_python`."""

import io
import json

import openpyxl
import pytest

from tests.conftest import CREDIT
from tests.sandbox.marks import needs_bubblewrap
from tests.support.files import declare, upload
from tests.support.installation import Installation
from tests.support.provider import calls, says

PRICED = {"price_micros": 100, "price_micros_per_second": 1000}
SALES = "\ufeffmonth,sales\r\nJan,3\r\nFeb,4\r\n".encode()
COPY = "with open('outputs/{}', 'wb') as f: f.write(open('in', 'rb').read())"
CHART = """
import pandas as pd
sales = pd.read_csv('sales.csv')
sales.plot.bar(x='month').figure.savefig('outputs/chart.png')
print(sales['sales'].sum())
"""


def python_input(code, *files):
    return {"code": code, "files": [{"file_id": id, "path": path} for id, path in files]}


async def run(app, code, *files, user="u1"):
    body = {"user": user, "tool": "run_python", "input": python_input(code, *files)}
    return await app.post("/v1/tool-runs?wait=25", body)


async def download(app, made):
    return await app.http.get((await app.get(f"/v1/files/{made['file_id']}"))["download_url"])


@pytest.fixture(scope="module")
async def full_python(cluster):
    async with Installation(await cluster.migrated_database("bubblewrap")) as installation:
        await installation.serve(BACKSTAY_SANDBOX="bubblewrap")
        yield installation
        assert await installation.audit() == []
        assert " ERROR " not in installation.servers[0].log


@needs_bubblewrap
@pytest.mark.slow
async def test_a_user_uploads_a_csv_and_gets_a_chart_back(full_python, new_app, provider):
    app = await new_app(full_python)
    csv = await upload(app, "sales.csv", "text/csv", SALES)
    provider.script(calls(("run_python", python_input(CHART, (csv, "sales.csv")))), says("Here."))
    session = await app.new_session(tools=["run_python"])

    turn = await app.ask(session, [{"type": "file", "file_id": csv}])

    (done,) = (await app.get(f"/v1/tool-runs?turn_id={turn['id']}"))["data"]
    (chart,) = done["output"]["files"]
    assert (done["status"], done["output"]["stdout"]) == ("succeeded", "7\n")
    assert (done["output"]["stderr"], turn["status"]) == ("", "completed")
    assert (chart["name"], chart["media_type"]) == ("chart.png", "image/png")
    assert (await download(await app.as_user("u1"), chart)).content.startswith(b"\x89PNG\r\n")
    assert "pandas" in provider.requests[0].body["tools"][0]["function"]["description"]
    assert chart["file_id"] in provider.requests[1].body["messages"][-1]["content"]


@needs_bubblewrap
@pytest.mark.slow
async def test_full_python_opens_a_workbook_beside_the_most_that_fits(full_python, new_app):
    workbook = openpyxl.Workbook()
    for row in (["sales"], [3], [4]):
        workbook.active.append(row)
    workbook.save(saved := io.BytesIO())
    app, book = await new_app(full_python), saved.getvalue()
    rest = await upload(app, "a", "a/b", bytes(25 * 2**20 - len(book)))
    code = "import os, pandas\nprint(pandas.read_excel('a.xlsx').sales.sum(), os.stat('b').st_size)"

    done = await run(app, code, (await upload(app, "a", "a/b", book), "a.xlsx"), (rest, "b"))

    assert done["output"]["stdout"] == f"7 {25 * 2**20 - len(book)}\n"


@needs_bubblewrap
@pytest.mark.slow
async def test_the_largest_file_passes_through_full_python(full_python, new_app):
    app, data = await new_app(full_python), bytes(range(256)) * 2**14

    done = await run(app, COPY.format("a"), (await upload(app, "a", "a/b", data), "in"))

    assert (await download(app, done["output"]["files"][0])).content == data


async def test_a_file_that_the_model_cannot_take_is_offered_to_the_sandbox(app, provider):
    sheet = await upload(app, "sales.xlsx", "application/zip", b"PK\3\4\0\0")
    input = [{"type": "file", "file_id": sheet}]

    turn = await app.ask(await app.new_session(tools=["run_python"]), input)
    refusal = await app.send(await app.new_session(), input, expect=400)

    told = json.dumps(provider.requests[0].body["messages"])
    assert turn["status"] == "completed"
    assert all(each in told for each in ("sales.xlsx", sheet, "run_python"))
    assert "run_python" in refusal["detail"]


async def test_an_output_is_its_users_file_and_can_go_into_their_next_run(app):
    first = await run(app, COPY.format("a.CSV"), (await upload(app, "a", "a/b", SALES), "./in"))
    (made,) = first["output"]["files"]

    second = await run(app, COPY.format("b"), (made["file_id"], "in"))

    (copy,) = second["output"]["files"]
    file = await app.get(f"/v1/files/{made['file_id']}")
    assert (file["user"], file["status"], file["size"]) == ("u1", "ready", len(SALES))
    assert (made["media_type"], copy["media_type"]) == ("text/csv", "application/octet-stream")
    assert (await download(app, copy)).content == SALES
    await (await app.as_user("u2")).get(f"/v1/files/{made['file_id']}", expect=404)


@pytest.mark.parametrize("name", ["page.html", "image.svg"])
async def test_a_page_made_by_code_downloads_and_runs_no_script(app, name):
    done = await run(app, f"with open('outputs/{name}', 'w') as f: f.write('<script></script>')")

    headers = (await download(app, done["output"]["files"][0])).headers
    assert headers["content-disposition"].startswith(f'attachment; filename="{name}"')
    assert headers["content-security-policy"].startswith("sandbox")


async def test_code_that_fails_keeps_its_files(app):
    done = await run(app, "with open('outputs/a.txt', 'w') as f: f.write('half')\n1 / 0")

    assert (done["status"], done["error"]["code"]) == ("failed", "exception")
    assert (await download(app, done["output"]["files"][0])).content == b"half"


async def test_bad_inputs_fail_the_run_before_any_code_and_cost_nothing(app, shared, new_app):
    await app.put("/v1/tools/run_python", PRICED)
    small = await upload(app, "a", "a/b", b"1")
    large = await upload(app, "a", "a/b", bytes(2**20))
    await app.delete(f"/v1/files/{(deleted := await upload(app, 'a', 'a/b', b'1'))}")
    missing = [
        "file_unknown",
        deleted,
        (await declare(app, "a", "a/b", 1))["id"],
        await upload(app, "a", "a/b", b"1", user="u2"),
        await upload(await new_app(shared), "a", "a/b", b"1"),
    ]
    cases = [
        *(([(id, "a")], "no uploaded file") for id in missing),
        *(([(small, path)], "relative") for path in ("/tmp/a", "../a", "a/../../b")),
        *(([(small, path)], "255 bytes") for path in ("", ".", "字" * 86)),
        *(([(small, "a"), (small, path)], "collide") for path in ("a", "./a", "a/b")),
        ([("file_\0", "a")], "U+0000"),
        ([(small, "outputs/a")], "kept for"),
        ([(large, str(number)) for number in range(26)], "25 MiB"),
    ]

    for files, cause in cases:
        done = await run(app, "print('ran')", *files)
        assert (done["status"], done["output"]) == ("failed", None)
        assert done["error"]["code"] == "invalid_input"
        assert cause in done["error"]["detail"]
    assert (await app.balance())["available_micros"] == CREDIT


@pytest.mark.slow
async def test_outputs_that_cannot_be_stored_fail_the_run_and_cost_nothing(own, new_app):
    (own.files / "taken").touch()
    for folder, code in ((str(own.files / "taken"), "unavailable"), ("", "misconfigured")):
        server = await own.serve(BACKSTAY_FILES=folder)
        app = await new_app(own, server)
        await app.put("/v1/tools/run_python", PRICED)

        done = await run(app, "open('outputs/a', 'w').close()\nprint('ran')")

        assert (done["error"]["code"], done["output"]["stdout"]) == (code, "ran\n")
        assert (await app.balance())["available_micros"] == CREDIT
        await server.kill()
