"""Calls that store nothing: one request to a model of any kind, billed, with no session or job.

Start at `engine.RunningCall`, which uses the other modules:

- `attempts` says what a kind of call must supply, and `requests` what its caller must.
- `routing` chooses the model for each attempt, and `waiting` queues calls that are blocked.
- `books` makes a call's transactions, `records` reads its row, and `expiry` ends a dead one.
- `answers` keeps the answer of a call that has an idempotency key.
- `errors` says how a call can fail.
"""

from backstay_features.calls import records
from backstay_features.calls.answers import forget_old_answers
from backstay_features.calls.expiry import end_expired_calls
from backstay_jobs.periodic import PeriodicWork
from backstay_sessions.features import Feature
from backstay_tenancy.user_content import UserContent, expire_rows, select_by_user

FEATURE = Feature(
    user_content=[
        UserContent(
            name="calls",
            item_type=records.Call,
            select=select_by_user("calls"),
            fields_of=records.fields_of,
            erase=records.erase_calls,
            expire=expire_rows("calls", only_if="status <> 'running'"),
        )
    ],
    periodic=[
        PeriodicWork(
            name="calls",
            run=lambda runtime: end_expired_calls(runtime.database),
            seconds=2,
            ends_leases=True,
        )
    ],
    housekeeping=[forget_old_answers],
)
