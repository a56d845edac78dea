"""An event is one line, also to a reader that ends lines wherever Unicode does."""

import json

from tests.support.provider import says

TEXT = "a\u2028b\u2029c\x85d é"


async def test_line_separators_in_a_message_do_not_split_its_event(app, provider):
    provider.script(says(TEXT))
    path = f"/v1/sessions/{await app.new_session()}/stream"

    response = await app.request("POST", path, {"input": TEXT})

    lines = [line for line in response.text.splitlines() if line.startswith("data: ")]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert events[-1]["turn"]["output_text"] == TEXT
