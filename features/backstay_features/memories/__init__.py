"""What is remembered of a user across sessions.

- `records` stores memories, and `finding` searches them, with `word_index` and `embedding`.
- `tools`, `hooks` and `index` give them to a session's model.
- `learning` is the job of an agent's `memory_model`, and `lessons` checks what that answers.
"""

from importlib.resources import files

from backstay_features.memories.embedding import embed_due_memories
from backstay_features.memories.hooks import MemoryHooks
from backstay_features.memories.learning import LearningJob
from backstay_features.memories.records import Memory, erase_memories
from backstay_features.memories.tools import FORGET, RECALL, REMEMBER
from backstay_features.memories.word_index import index_all_old_memories
from backstay_jobs.periodic import PeriodicWork
from backstay_sessions.features import Feature
from backstay_tenancy.user_content import UserContent, select_by_user

FEATURE = Feature(
    tools=[REMEMBER, RECALL, FORGET],
    jobs=[LearningJob()],
    hooks=MemoryHooks(),
    user_content=[
        UserContent(
            name="memories",
            item_type=Memory,
            select=select_by_user("(SELECT name AS id, * FROM memories) named"),
            erase=erase_memories,
        )
    ],
    periodic=[
        PeriodicWork(name="embedding memories", run=embed_due_memories, seconds=5),
        PeriodicWork(
            name="indexing old memories",
            run=lambda runtime: index_all_old_memories(runtime.database),
            seconds=30,
        ),
    ],
    migrations=files(__name__) / "schema",
)
