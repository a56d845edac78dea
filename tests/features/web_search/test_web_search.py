"""`web_search` and its settings, against a service on loopback."""

from functools import partial

import httpx
import pytest
from aiohttp import web

from backstay_core.egress.guard import Egress
from backstay_features.web_search.tool import MAX_ANSWER_BYTES, search_web
from backstay_search.web.settings import Service
from tests.support import search_service
from tests.support.provider import calls
from tests.support.search_service import KEY, result

ADDRESSES = {"search.test": ["93.184.216.34"], "inner.test": ["10.1.2.3"]}

web_search = search_service.web_search


async def run(app, query="mast & stay"):
    body = {"user": "u1", "tool": "web_search", "input": {"query": query}}
    return await app.post("/v1/tool-runs?wait=25", body)


async def answered(kind, *responses, query="masts", host="search.test"):
    """Search through a guard whose resolver and transport are fakes. Also count the requests."""
    sent = []

    async def resolve(name):
        return ADDRESSES[name]

    def serve(request):
        sent.append(request)
        status, body, headers = responses[len(sent) - 1]
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body.encode()))

    guard = Egress(resolver=resolve, transport=httpx.MockTransport(serve))
    outcome = await search_web(guard, Service(kind, f"https://{host}", None), KEY, query, 30)
    return outcome, len(sent)


async def test_each_vendor_gets_its_own_request_and_gives_the_same_sources(app, web_search):
    outputs = []
    for kind in ("brave", "tavily", "searxng"):
        await web_search.connect(app, kind)
        outputs.append((await run(app, "!!g mast & stay"))["output"])

    masts = {"title": "Masts", "url": "https://masts.test/", "text": "All about masts."}
    assert outputs[0]["sources"][0] == masts
    assert outputs[0] == outputs[1] == outputs[2]
    (brave, _), (tavily, body), (searxng, _) = web_search.requests
    assert (brave.method, brave.path) == ("GET", "/res/v1/web/search")
    assert (brave.query["q"], brave.headers["x-subscription-token"]) == ("!!g mast & stay", KEY)
    assert (tavily.method, tavily.path, body["query"]) == ("POST", "/search", "!!g mast & stay")
    assert tavily.headers["authorization"] == f"Bearer {KEY}"
    assert (searxng.path, dict(searxng.query)) == (
        "/search",
        {"q": "g mast & stay", "format": "json"},
    )


@pytest.mark.parametrize(
    ("kind", "status", "body", "code"),
    [
        ("brave", 422, '{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}', "search_refused"),
        ("brave", 422, '{"error":{"code":"VALIDATION"}}', "invalid_input"),
        ("brave", 429, '{"error":{"code":"QUOTA_LIMITED"}}', "search_quota"),
        ("tavily", 401, f'{{"detail":{{"error":"Wrong key {KEY}"}}}}', "search_refused"),
        ("tavily", 400, "{}", "invalid_input"),
        ("tavily", 432, "{}", "search_quota"),
        ("tavily", 500, "", "search_failed"),
        ("tavily", 200, "{}", "search_failed"),
        ("tavily", 200, " " * (MAX_ANSWER_BYTES + 1), "search_failed"),
        ("searxng", 403, "<h1>Forbidden</h1>", "search_refused"),
        ("searxng", 200, "<html>", "search_failed"),
        ("searxng", 302, "", "search_failed"),
        (
            "searxng",
            200,
            '{"results":[],"unresponsive_engines":[["a","CAPTCHA"]]}',
            "search_failed",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_vendors_error_names_its_cause_and_nothing_private(kind, status, body, code):
    outcome, requests = await answered(kind, (status, body, {"location": "https://search.test/x"}))

    assert (outcome.error.code, outcome.output, requests) == (code, None, 1)
    assert KEY not in outcome.error.detail
    assert "search.test" not in outcome.error.detail


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_reported():
    busy, nothing_found = (429, "{}", {"retry-after": "0"}), (200, '{"type":"search"}', {})

    assert (await answered("brave", busy, nothing_found))[0].output == {"sources": []}
    for answers in ([busy] * 3, [(429, "{}", {"retry-after": "60"})]):
        outcome, requests = await answered("brave", *answers)
        assert (outcome.error.code, requests) == ("rate_limited", len(answers))


async def test_nothing_is_sent_to_a_private_address_or_for_a_query_that_cannot_work():
    for code, options in [
        ("search_failed", {"host": "inner.test"}),
        ("invalid_input", {"query": " "}),
        ("invalid_input", {"query": "a " * 51}),
    ]:
        outcome, requests = await answered("brave", **options)
        assert (outcome.error.code, requests) == (code, 0)


async def test_messy_results_are_cleaned_and_only_web_pages_are_kept():
    body = """{"web": {"results": [
        {"url": "javascript:alert(1)", "title": "Bad"}, {"title": "No address"},
        {"url": "https://a.test/x y", "title": "Q&amp;A", "description": "It&#x27;s \\u0000"},
        {"url": "https://a.test/x y", "title": "Again"}, {"url": "https://b.test/", "title": null}
    ]}}"""

    outcome, _ = await answered("brave", (200, body, {}))

    assert outcome.output["sources"] == [
        {"title": "Q&A", "url": "https://a.test/x%20y", "text": "It's \0"},
        {"title": "b.test", "url": "https://b.test/", "text": "b.test"},
    ]


async def test_only_a_search_that_worked_is_charged(app, web_search):
    await app.put("/v1/tools/web_search", {"price_micros": 500})
    web_search.answers.append(partial(web.Response, status=503))

    runs = [await run(app), await run(app)]
    await app.delete("/v1/web-search")
    runs.append(await run(app))

    assert [each["charge_micros"] for each in runs] == [500, 0, 0]
    assert [each["error"]["code"] for each in runs[1:]] == ["search_failed", "not_set_up"]


async def test_the_key_is_never_shown_and_never_follows_a_change_of_address(app, web_search):
    shown = await app.get("/v1/web-search")
    assert shown["has_api_key"]
    assert KEY not in str(shown)

    assert await app.put("/v1/web-search", shown) == shown
    for change in ({"base_url": "https://other.test"}, {"kind": "brave"}, {"api_key": None}):
        refusal = await app.put("/v1/web-search", shown | change, expect=400)
        assert "`api_key`" in refusal["detail"]
    for base_url in (None, "ftp://a.test", "https://a.test/?q=1"):
        await app.put("/v1/web-search", {"kind": "searxng", "base_url": base_url}, expect=400)
    moved = await app.put("/v1/web-search", {"kind": "searxng", "base_url": f"{web_search.url}/"})
    assert (moved["base_url"], moved["has_api_key"]) == (web_search.url, False)


@pytest.mark.slow
async def test_a_configuration_sets_keeps_and_prunes_the_service(app):
    before = await app.get("/v1/configuration")
    brave = {"web_search": {"kind": "brave", "api_key": KEY}}

    made = await app.put("/v1/configuration", brave)
    assert [(each["key"], each["action"]) for each in made["changes"]] == [("web_search", "create")]
    assert KEY not in str(made)
    for same in (brave, await app.get("/v1/configuration"), before):
        assert (await app.put("/v1/configuration", same))["changes"] == []
    rekeyed = await app.put("/v1/configuration", {"web_search": {"kind": "brave", "api_key": "b"}})
    assert [each["field"] for each in rekeyed["changes"][0]["differences"]] == ["api_key"]

    await app.put("/v1/configuration?prune=true", before)
    await app.get("/v1/web-search", expect=404)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "found", "asks"),
    [
        ("backstay", {"url": "{}/wiki/Backstay"}, False),
        ("127.0.0.1/her-diagnosis", {"url": "{}/her-diagnosis"}, True),
        ("about her diagnosis", {"url": "{}/find?q=diagnosis"}, True),
        ("backstay", {"content": "See {}/page"}, True),
    ],
)
async def test_a_result_is_opened_without_asking_unless_the_query_could_have_written_it(
    app, provider, web_search, query, found, asks
):
    ((field, template),) = found.items()
    url = template.removeprefix("See ").format(web_search.url)
    page = partial(web.Response, text="A page.")
    web_search.answers = [[result("a") | {field: template.format(web_search.url)}], page]
    provider.script(calls(("web_search", {"query": query})), calls(("fetch_url", {"url": url})))

    turn = await app.ask(await app.new_session(tools=["web_search", "fetch_url"]))

    assert [each["reason"] for each in turn["waiting_for"]] == ["approval"] * asks
    assert len(web_search.requests) == (1 if asks else 2)
