"""The Open Responses protocol, which the `openai` SDKs speak, under /openai/v1.

Start at `routes.create_response`. These modules serve every request:

- `bodies` validates its fields, and `items` those of its `input`.
- `references` looks up each `item_reference`.
- `output` makes a response's items and streaming events.

A stored response is one part of a turn. It begins with a request, and ends where the turn ends or
first waits on a person.

- `resent` recognises a history that is already stored, and `inputs` turns the rest into messages.
- `requests` holds the validated request, and checks that its caller may make it.
- `new_responses` picks the session, and starts or resumes the turn.
- `records` stores where in the event log the response began, and reads its events back.
- `delivery` streams the response or waits for it, and `builder` makes its JSON from the events.

With `store: false`, `calls` makes it a call that stores nothing.

- `call_requests` translates it for any model, and `passthrough` keeps it as it is for its own.
- `call_writers` writes the answer, and `sparse_events` completes a provider's own events.
"""

from datetime import datetime

from msgspec import Struct

from backstay_sessions.features import Feature
from backstay_tenancy.user_content import UserContent, select_by_session


class ExportedResponse(Struct, frozen=True):
    """A request through Open Responses. What was said in it is among the messages."""

    id: str
    session_id: str
    turn_id: str
    metadata: dict[str, str]
    created_at: datetime


# This adds a user's responses to their export.
FEATURE = Feature(
    user_content=[
        UserContent(
            name="responses",
            item_type=ExportedResponse,
            select=select_by_session("responses"),
            fields_of=lambda row: row["record"]["echo"] | row["record"],
        )
    ]
)
