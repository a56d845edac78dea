"""The child's entry point. It reads a file on stdin, and writes a task's result on stdout.

Its one argument is a JSON list: the parent's import path, the CPU seconds and the memory that are
allowed, the memory that is available, the name of a function in `tasks`, and its arguments.
"""

import json
import os
import sys


def main() -> None:
    sys.path[:], seconds, allowed_bytes, available_bytes, task, *arguments = json.loads(sys.argv[1])
    from backstay_files.child import limits

    os.write(sys.stdout.fileno(), limits.apply(seconds, allowed_bytes, available_bytes))
    try:
        from backstay_files.child import tasks

        run = getattr(tasks, task)
        sys.stdout.buffer.writelines(run(sys.stdin.buffer.read(), *arguments))
    except MemoryError:
        os._exit(limits.OUT_OF_MEMORY_STATUS)


if __name__ == "__main__":
    main()
