"""The benchmark's own servers. Each runs in a process of its own, on loopback."""
