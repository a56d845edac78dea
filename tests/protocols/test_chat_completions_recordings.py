import openai
import pytest

from tests.protocols.completions import calls_in, complete
from tests.protocols.recordings import each_recording


@each_recording
async def test_a_recording_comes_out_the_same_whole_and_streamed(app, provider, recording):
    await recording.serve(app, provider)

    for streams in (False, True):
        if recording.error:
            with pytest.raises(openai.APIError, match=recording.error):
                await complete(app, streams=streams)
            continue
        completion = await complete(app, streams=streams)
        (choice,), usage = completion.choices, completion.usage
        cached = usage.prompt_tokens_details
        recording.check(
            text=choice.message.content or "",
            calls=calls_in(choice.message),
            input_tokens=usage.prompt_tokens - cached.cached_tokens - cached.cache_write_tokens,
            cache_read_tokens=cached.cached_tokens,
            cache_write_tokens=cached.cache_write_tokens,
            output_tokens=usage.completion_tokens,
        )
        assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens
        assert completion.model == "small"
        assert "cost" not in usage.to_json()
        ending = "tool_calls" if choice.message.tool_calls else "stop"
        assert choice.finish_reason == ("content_filter" if "refusal" in recording.name else ending)

    if not (recording.error or "refusal" in recording.name):
        assert await app.charges() == [recording.charge] * 2
