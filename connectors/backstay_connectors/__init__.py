"""The layer reserved for end users' own connected accounts. It holds no code yet."""
