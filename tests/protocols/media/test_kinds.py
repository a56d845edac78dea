"""A model's kind decides what its settings need, and where it can be used."""

import pytest

EMBEDDING = {"provider": "fake", "model": "e", "kind": "embedding", "price": {"input": "1"}}


async def test_settings_that_do_not_suit_the_kind_are_refused_by_name(app, provider):
    await app.add_provider(provider, "claude", protocol="anthropic")
    await app.add_provider(provider, "aws", protocol="bedrock")
    await app.put("/v1/models/vectors", EMBEDDING)
    chat = {"kind": "chat", "context_window": 10, "max_output_tokens": 10}
    for settings, named in [
        ({"kind": "chat"}, "`context_window`"),
        (chat, "`price.output`"),
        (chat | {"price": {"input": "1", "output": "1", "image": "1"}}, "`price.image`"),
        ({"price": {"output": "1"}}, "`price.input`"),
        ({"kind": "image"}, "`price.image`"),
        ({"kind": "speech", "price": {}}, "`price.characters`"),
        ({"kind": "transcription", "price": {"characters": "1"}}, "`price.minute`"),
        ({"provider": "claude"}, "'anthropic' cannot serve"),
        ({"provider": "aws", "kind": "image", "price": {"image": "1"}}, "'bedrock' cannot serve"),
        ({"provider": "aws"}, "Titan"),
        ({"parameters": {"input": "x"}}, "'input'"),
        ({"fallbacks": ["small"]}, "'embedding' is needed"),
        ({"model": "other", "fallbacks": ["vectors"]}, "cannot be compared"),
    ]:
        assert named in (await app.put("/v1/models/m", EMBEDDING | settings, expect=400))["detail"]


async def test_lists_show_chat_models_unless_given_a_kind(app):
    voice = EMBEDDING | {"kind": "speech", "price": {"characters": "10"}, "markup_percent": 50}
    made = await app.put("/v1/models/voice", voice)

    async def listed(query, client=app):
        return (await client.get(f"/v1/models{query}"))["data"]

    assert [each["alias"] for each in await listed("")] == ["small"]
    assert [each["alias"] for each in await listed("?kind=all")] == ["voice", "small"]
    (retail,) = await listed("?kind=speech", await app.as_user("u1"))
    assert retail["price"]["characters"] == "15"
    assert await app.put("/v1/models/voice", made) == made


async def test_a_price_always_shows_input_and_output_as_typed_clients_expect(app):
    painter = EMBEDDING | {"kind": "image", "price": {"image": "0.01"}}
    await app.put("/v1/models/painter", painter)

    for client in (app, await app.as_user("u1")):
        price = (await client.get("/v1/models?kind=image"))["data"][0]["price"]
        assert (price["input"], price["output"], price["image"]) == ("0", "0", "0.01")
    again = await app.put("/v1/configuration", {"models": {"painter": painter}})
    assert again["changes"] == []


async def test_nothing_that_chats_can_be_given_another_kind(app):
    await app.put("/v1/models/vectors", EMBEDDING)
    session = await app.new_session()
    small = await app.get("/v1/models/small")

    for method, path, body in [
        ("POST", "/v1/sessions", {"user": "u1", "model": "vectors"}),
        ("PUT", f"/v1/sessions/{session}/model", {"model": "vectors"}),
        ("PUT", "/v1/agents/a", {"model": "vectors"}),
        ("PUT", "/v1/agents/a", {"model": "small", "title_model": "vectors"}),
        ("PUT", "/v1/plans/p", {"fallback_model": "vectors"}),
        ("PUT", "/v1/models/small", small | {"fallbacks": ["vectors"]}),
        ("DELETE", "/v1/models/small?replacement=vectors", None),
    ]:
        assert "chat" in (await app.call(method, path, body, expect=400))["detail"]


@pytest.mark.parametrize("user", ["session", "agent", "plan", "model"])
async def test_only_a_model_that_is_not_in_use_can_change_its_kind(app, user):
    await app.add_model("spare")
    match user:
        case "session":
            await app.new_session()
        case "agent":
            await app.put("/v1/agents/a", {"model": "small"})
        case "plan":
            await app.put("/v1/plans/p", {"fallback_model": "small"})
        case "model":
            await app.add_model("big", fallbacks=["small"])

    assert f"the {user} " in (await app.put("/v1/models/small", EMBEDDING, expect=409))["detail"]
    assert (await app.put("/v1/models/spare", EMBEDDING))["kind"] == "embedding"
