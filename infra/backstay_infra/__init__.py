"""The layer reserved for deployment definitions. It holds no code yet."""
