"""Finding a user's earlier chats. There are two indexes, and no turn writes to either.

- `session_keys` serves `GET /v1/sessions?q=`. It is small, and the sweeper keeps it for everyone.
- `passages` serves the tool `search_history`, in `tool`. It ranks as documents are ranked, and is
  kept only for the users who have had that tool.
"""

from backstay_features.history_search.passages import (
    ChatsDeleted,
    IndexHistory,
    index_history,
    remove_deleted_chats,
)
from backstay_features.history_search.session_keys import index_quiet_sessions
from backstay_features.history_search.tool import SEARCH_HISTORY, HistoryHooks
from backstay_jobs.periodic import PeriodicWork
from backstay_sessions.features import Feature

FEATURE = Feature(
    tools=[SEARCH_HISTORY],
    hooks=HistoryHooks(),
    periodic=[
        PeriodicWork(
            name="indexing sessions",
            run=lambda runtime: index_quiet_sessions(runtime.database),
            seconds=10,
        )
    ],
    outbox_messages={ChatsDeleted: remove_deleted_chats},
    outbox_tasks={IndexHistory: index_history},
)
