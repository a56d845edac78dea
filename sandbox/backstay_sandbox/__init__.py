"""Engines that run untrusted Python where it can reach no secret.

Start at `contract.Sandbox`, the interface that every engine implements. `engines.open_sandbox`
chooses one of three, and a run then passes through these processes:

- `bubblewrap`: the server starts `supervisor`, which limits memory (`memory`) and starts a jail
  (`jail`, `seccomp`). In the jail, `runner` starts `guest`, which executes the code on CPython.
- `aws_lambda`: the server invokes a Lambda function, in which the same `runner` starts `guest`.
  A large request gets there in `pieces`.
- `monty`: the server writes to `monty_host`, which executes the code in a worker of Monty, an
  interpreter for a subset of Python.

All engines share the layout of the code's folder (`workspace`), the limit on what it prints
(`output`), and the words for how it ended (`endings`).
"""
