"""The limits that the child sets on itself, and how it reports on them to its parent."""

import mmap
import resource
import sys

# The first byte of the output says whether the machine could give all the memory that is allowed.
# Only then is running out of memory the file's fault.
HAS_FULL_MEMORY, HAS_LESS_MEMORY = b"F", b"L"
OUT_OF_MEMORY_STATUS = 3


def apply(cpu_seconds: int, allowed_bytes: int, available_bytes: int | None) -> bytes:
    """Limit this process, and return the first byte of its output.

    The CPU limit also ends the process if its parent has died.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The soft limit sends SIGXCPU, which the parent can tell from the kernel's SIGKILL for memory.
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 2))
    memory_bytes = min(allowed_bytes, available_bytes or allowed_bytes)
    try:
        mmap.mmap(-1, memory_bytes, flags=mmap.MAP_PRIVATE).close()  # No page of it is touched.
        is_full = memory_bytes == allowed_bytes
    except OSError:
        is_full = False
    if sys.platform == "linux":  # macOS refuses this limit.
        inherited, _ = resource.getrlimit(resource.RLIMIT_AS)
        if inherited == resource.RLIM_INFINITY or memory_bytes < inherited:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    return HAS_FULL_MEMORY if is_full else HAS_LESS_MEMORY
