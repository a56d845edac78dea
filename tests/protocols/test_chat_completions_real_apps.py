"""What apps that were written for OpenAI send, and must not have to change."""

from tests.models.vendors import validate
from tests.protocols.completions import CITY, HI, PATH, body, complete, refused, whole_and_streamed
from tests.protocols.test_chat_completions_files import asking, data_url, image
from tests.support import samples
from tests.support.dialects import reply

FUNCTIONS = [{"name": "weather", "parameters": CITY}]


async def test_a_wish_to_store_is_accepted_and_the_provider_stores_nothing(app, provider):
    for protocol in ("openai_chat", "openai_responses"):
        await app.add_provider(provider, protocol=protocol)
        await app.post(PATH, body(store=True, metadata={"run": "1"}))

        # OpenAI refuses `metadata` on a completion that it is not to store.
        sent = provider.requests[-1].body
        assert (sent.get("store", False), "metadata" in sent) == (False, False)


@whole_and_streamed
async def test_the_older_functions_make_a_call_and_take_its_result(app, provider, streams):
    for protocol in ("openai_chat", "anthropic"):
        await app.add_provider(provider, protocol=protocol)
        provider.script(reply(protocol, calls=[("weather", {"city": "Oslo"})]))
        first = await complete(
            app, streams=streams, functions=FUNCTIONS, function_call={"name": "weather"}
        )
        (choice,) = first.choices
        call = choice.message.function_call.model_dump()
        step = [
            {"role": "assistant", "content": None, "function_call": call},
            {"role": "function", "name": "weather", "content": "Sunny"},
        ]
        await app.post(PATH, body(messages=[*HI, *step, *step], functions=FUNCTIONS))

        assert call == {"name": "weather", "arguments": '{"city": "Oslo"}'}
        assert (choice.finish_reason, choice.message.tool_calls) == ("function_call", None)
        forced, answered = (each.body for each in provider.requests[-2:])
        assert "weather" in samples.text_in(forced["tool_choice"])
        validate(protocol, answered)
        assert samples.text_in(answered).count("Sunny") == 2


async def test_the_older_functions_are_refused_by_their_own_names(app, provider):
    cases = {
        "functions": {"functions": FUNCTIONS, "tools": [{"type": "function"}]},
        "function_call": {"function_call": {"name": "weather"}},
        "messages[1].role": {"messages": [*HI, {"role": "function", "content": "Sunny"}]},
    }

    assert [(await refused(app, **fields))["param"] for fields in cases.values()] == [*cases]


async def test_instructions_alone_are_answered(app, provider):
    await app.add_provider(provider, protocol="anthropic")

    await app.post(PATH, body(messages=[{"role": "system", "content": "Write a haiku."}]))

    validate("anthropic", sent := provider.requests[0].body)
    assert "Write a haiku." in samples.text_in(sent["messages"])


async def test_an_image_is_not_sent_in_more_detail_than_is_held_for(app, provider):
    await app.post(PATH, body(messages=asking(image(data_url(samples.PNG), detail="original"))))

    assert "detail" not in provider.requests[0].body["messages"][0]["content"][1]["image_url"]


async def test_credit_is_held_for_the_results_of_a_search(app, provider):
    await app.add_model(price={"input": "1", "output": "0", "fees": {"web_search": "0.001"}})
    await app.grant(5000, user="short")

    await app.post(PATH, body(user="short"))
    await refused(app, 402, user="short", plugins=[{"id": "web"}])


async def test_low_detail_and_verbosity_reach_a_provider_that_speaks_responses(app, provider):
    await app.add_provider(provider, protocol="openai_responses")
    flag = data_url(samples.PNG)
    messages = asking(image(flag), image(flag, detail="low"))

    await app.post(PATH, body(messages=messages, verbosity="low"))

    validate("openai_responses", sent := provider.requests[0].body)
    assert [part.get("detail") for part in sent["input"][0]["content"]] == ["auto", "low", None]
    assert sent["text"] == {"verbosity": "low"}
    await app.add_provider(provider, protocol="gemini")
    assert (await refused(app, verbosity="low"))["param"] == "verbosity"


async def test_a_temperature_and_top_p_both_reach_a_model_that_takes_both(app, provider):
    await app.add_provider(provider, protocol="bedrock")
    for model in ("amazon.nova-lite-v1:0", "anthropic.claude-sonnet-4-20250514-v1:0"):
        await app.add_model(model=model)
        await app.post(PATH, body(temperature=0.5, top_p=0.9))

        sent = provider.requests[-1].body["inferenceConfig"]
        assert (sent["temperature"], sent["topP"]) == (0.5, 0.9)

    await app.add_model(model="anthropic.claude-sonnet-4-5-20250929-v1:0")
    assert (await refused(app, temperature=0.5, top_p=0.9))["param"] == "top_p"
    # A temperature of 1 is the default, and leaves room for `top_p`.
    fields = {"model": "small", "max_tokens": 50, "messages": HI, "metadata": {"user_id": "u1"}}
    await app.post("/anthropic/v1/messages", fields | {"temperature": 1, "top_p": 0.9})
    assert provider.requests[-1].body["inferenceConfig"]["topP"] == 0.9
