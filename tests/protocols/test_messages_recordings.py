import anthropic
import pytest

from tests.protocols.anthropic_client import calls_in, create, text_in
from tests.protocols.recordings import each_recording


@each_recording
async def test_a_recording_comes_out_the_same_whole_and_streamed(app, provider, recording):
    await recording.serve(app, provider)

    for streams in (False, True):
        if recording.error:
            with pytest.raises(anthropic.APIStatusError, match=recording.error):
                await create(app, streams=streams)
            continue
        message = await create(app, streams=streams)
        recording.check(
            text=text_in(message),
            calls=calls_in(message),
            input_tokens=message.usage.input_tokens,
            cache_read_tokens=message.usage.cache_read_input_tokens,
            cache_write_tokens=message.usage.cache_creation_input_tokens,
            output_tokens=message.usage.output_tokens,
        )
        ending = "tool_use" if calls_in(message) else "end_turn"
        assert message.stop_reason == ("refusal" if "refusal" in recording.name else ending)
        assert message.model == "small"
        assert "claude-" not in message.to_json(warnings=False)

    if not (recording.error or "refusal" in recording.name):
        assert await app.charges() == [recording.charge] * 2
