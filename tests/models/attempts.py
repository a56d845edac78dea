"""Makes one model call, over a socket or from a list of network reads."""

import asyncio
import json
from ipaddress import ip_network
from itertools import pairwise

import httpx

from backstay_core.egress.guard import Egress
from backstay_models.calls import call_model
from backstay_models.replies import ProviderError, Reply
from backstay_models.requests import render
from backstay_models.streams.listeners import Listeners
from backstay_models.targets import Credentials, Target
from backstay_models.transcript import Prompt, PromptMessage, TextPart

LOOPBACK = [ip_network("127.0.0.0/8")]
CREDENTIALS = Credentials("sk-very-secret", {"X-Gateway": "Bearer gateway-secret"})
HELLO = Prompt(None, [PromptMessage("user", [TextPart("Hello")])], [])


class Attempt:
    def __init__(self):
        self.reply = Reply()
        self.deltas = []
        self.calls = []
        self.events = []
        self.error = None
        self.began = asyncio.Event()

    def on_delta(self, kind, text):
        self.deltas.append((kind, text))
        self.began.set()

    def on_call(self, index, call, text):
        self.calls.append((index, call.id, text))

    async def run(self, egress, target, prompt=HELLO, idle_seconds=30, cap=500):
        try:
            await call_model(
                egress,
                target,
                CREDENTIALS,
                render(prompt, target) if isinstance(prompt, Prompt) else prompt,
                max_output_tokens=cap,
                idle_seconds=idle_seconds,
                reply=self.reply,
                on_delta=self.on_delta,
                listeners=Listeners(self.on_call, self.events.append),
            )
        except ProviderError as error:
            self.error = error
            assert "secret" not in error.detail
            assert b"\0" not in error.detail.encode()
        assert (self.error is None) != (self.reply.finish_reason is None)
        reasoning, text = (
            "".join(delta for part, delta in self.deltas if part == kind).encode()
            for kind in ("reasoning", "text")
        )
        kept = (self.reply.reasoning.encode(), self.reply.text.encode())
        if (reasoning, text) != kept:
            # Only a lone `</think>` may turn the first deltas of text into reasoning.
            assert self.deltas[0][0] == "text" and text.endswith(kept[1])
            assert text[: len(text) - len(kept[1])] + reasoning == kept[0]
        return self


def target_at(base_url="https://models.test/v1", model="small", **parameters):
    return Target("openai_chat", base_url, model, parameters)


def target_for(protocol, model=None, **parameters):
    model = model or ("us.anthropic.claude-opus-4-6-v1:0" if protocol == "bedrock" else "small")
    return Target(protocol, "https://models.test/v1", model, parameters)


async def body_of(prompt, target, cap=500):
    attempt = await replay(target=target, prompt=prompt, cap=cap)
    return json.loads(attempt.request.content)


async def replay(*reads, status=200, headers=None, target=None, prompt=HELLO, cap=500):
    """Each of `reads` is bytes or a list of them, and arrives as one network read."""
    attempt = Attempt()

    async def body():
        for read in reads:
            yield read if isinstance(read, bytes) else b"".join(read)

    def answer(request):
        attempt.request = request
        return httpx.Response(status, headers=headers, content=body())

    async def resolve(host):
        return ["127.0.0.1"]

    egress = Egress(LOOPBACK, resolver=resolve, transport=httpx.MockTransport(answer))
    return await attempt.run(egress, target or target_at(), prompt, cap=cap)


def split(data, cuts):
    edges = [0, *sorted(cuts), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]
