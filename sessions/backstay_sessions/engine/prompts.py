"""The request that a session would send to a model now, and what it could cost."""

from collections.abc import Sequence

from msgspec import Struct

from backstay_billing.holds import Quote
from backstay_models.aliases import Route
from backstay_models.prices import Tariff
from backstay_models.requests import Rendered, render
from backstay_models.transcript import Prompt, TextPart, Utterance
from backstay_models.usage import likely_tokens
from backstay_sessions.engine.journal import Journal
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.tools.catalog import specify

_LEAST_OUTPUT_TOKENS = 256
_TEMPLATE_TOKENS = 64  # what a provider's chat template may add


class Draft(Struct, frozen=True):
    route: Route
    rendered: Rendered
    tariff: Tariff

    @property
    def likely_input_tokens(self) -> int:
        return likely_tokens(self.rendered.size)

    @property
    def quote(self) -> Quote:
        cap = self.route.model.max_output_tokens
        return Quote(
            most_micros=self.tariff.ceiling(self._most_input_tokens, cap),
            least_micros=self.tariff.ceiling(
                self._most_input_tokens, min(cap, _LEAST_OUTPUT_TOKENS)
            ),
        )

    def output_cap(self, held_micros: int) -> int:
        if held_micros >= self.quote.most_micros:
            return self.route.model.max_output_tokens
        return self.tariff.output_covered(held_micros, self._most_input_tokens)

    @property
    def _most_input_tokens(self) -> int:
        # Two bytes a token covers code, CJK and most else. Beyond it, the tenant bears the rest.
        return 2 * self.likely_input_tokens + _TEMPLATE_TOKENS


async def draft_call(
    runtime: Runtime, journal: Journal, route: Route, input: Sequence[TextPart] = ()
) -> Draft:
    """`input` is that of a turn which has not started, and so is not in the transcript."""
    session = journal.session
    history = await journal.history()
    if input:
        history.append(Utterance("user", list(input)))
    tools = [specify(runtime.sandbox, name) for name in session.tools]
    rendered = render(Prompt(session.instructions, history, tools), route.target)
    return Draft(route, rendered, route.model.tariff)
