"""What a request sets for one turn, in place of its session's settings or on top of them."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from backstay_models.transcript import Options, Sampling, ToolSpec
from backstay_sessions.locked_session import LockedSession
from backstay_sessions.tools.catalog import ToolDefinition, ToolSettings
from backstay_sessions.variables import fill


class Overrides(Struct, frozen=True, omit_defaults=True):
    """A turn's `settings`, a retry's `model` and a request through Open Responses set these."""

    instructions: str | None = None
    output_schema: dict[str, Any] | None = None
    max_output_tokens: int | None = None  # This applies to each answer.
    functions: list[ToolSpec] = []  # These are free `client` tools, beside the session's.
    sampling: Sampling = Sampling()
    options: Options = Options()
    model: str | None = None

    def instructions_in(self, session: LockedSession) -> str | None:
        """Return the turn's own instructions, or else the session's with its variables filled."""
        return self.instructions or fill(session.instructions, session.variable_values)

    def output_schema_in(self, session: LockedSession) -> dict[str, Any] | None:
        return session.output_schema if self.output_schema is None else self.output_schema

    def tools(self, now: datetime) -> dict[str, ToolDefinition]:
        return {
            each.name: ToolDefinition(each.name, _client(each), None, now)
            for each in self.functions
        }


NO_OVERRIDES = Overrides()


class TurnSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """For this turn alone, and only with a secret key. A model's own `parameters` still win."""

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_output_tokens: Annotated[
        Annotated[int, Meta(ge=1, le=100_000_000)] | None,
        Meta(description="For each of the turn's answers. The model's own cap still holds."),
    ] = None
    output_schema: dict[str, Any] | None = None

    @property
    def overrides(self) -> Overrides:
        return Overrides(
            output_schema=self.output_schema,
            max_output_tokens=self.max_output_tokens,
            sampling=Sampling(self.temperature, self.top_p),
        )


def _client(spec: ToolSpec) -> ToolSettings:
    return ToolSettings(kind="client", description=spec.description, input_schema=spec.input_schema)
