"""Sessions, their transcripts and event logs, and the engine that runs turns and tools."""
