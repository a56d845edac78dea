"""Reading the messages that an index lacks, from several sessions at once and a bounded amount."""

from msgspec import Struct, convert

from backstay_core.database import Tx
from backstay_core.pages import has_more, within_bytes
from backstay_models.transcript import Part, TextPart

SESSIONS_AT_ONCE = 100
_MESSAGES_AT_ONCE = 500
_BYTES_AT_ONCE = 500_000


class Said(Struct, frozen=True):
    """A message from the user or the model. What tools return is never searched."""

    position: int
    parts: list[Part]
    hidden: bool

    @property
    def text(self) -> str:
        return text_of(self.parts)


class Stretch(Struct):
    """Consecutive messages of one session."""

    messages: list[Said]
    through: int  # The next stretch starts after this position.
    is_last: bool = True


def text_of(parts: list[Part]) -> str:
    return " ".join(part.text for part in parts if isinstance(part, TextPart))


async def read_stretches(tx: Tx, after: dict[str, int]) -> dict[str, Stretch]:
    """Read each session's messages after a position. Sessions that do not fit are left out."""
    select = """
        SELECT session_id, m.* FROM (
            SELECT * FROM unnest($1::text[], $2::text[]::bigint[]) WITH ORDINALITY
            ORDER BY ordinality
        ) wanted (session_id, after, place), LATERAL (
            SELECT position, parts, hidden FROM messages
            WHERE session_id = wanted.session_id AND position > after AND role <> 'tool'
            ORDER BY position LIMIT $3::bigint + 1
        ) m ORDER BY place, position LIMIT $3 + 1
    """
    sql = within_bytes(select, "$3", size="parts", most=_BYTES_AT_ONCE)
    # The driver would look up any array type but text's, and that pins a connection of RDS Proxy.
    rows = await tx.rows(sql, list(after), list(map(str, after.values())), _MESSAGES_AT_ONCE)
    stretches = {id: Stretch([], through) for id, through in after.items()}
    for row in rows:
        stretch = stretches[row["session_id"]]
        stretch.messages.append(convert(dict(row), Said))
        stretch.through = row["position"]
    if not has_more(rows):
        return stretches
    ids, last = list(after), rows[-1]["session_id"]
    stretches[last].is_last = False
    return {id: stretches[id] for id in ids[: ids.index(last) + 1]}
