"""What the command tells its user: its progress, each failure, and what it changed or left out."""

from collections import Counter

import click
from rich.console import Console
from rich.progress import Progress

from backstay_cli.terminal.client import printable

_MAX_NOTES = 200  # A note can quote the file, so the file decides how many kinds there are.


class Report:
    """Failures go to standard error as they happen. Totals and notes go to standard output."""

    def __init__(self) -> None:
        self.added: Counter[str] = Counter()
        self.present: Counter[str] = Counter()
        self.failures = 0
        self._notes: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}
        self._console = Console(stderr=True)
        self.bar = Progress(
            console=self._console, transient=True, disable=not self._console.is_terminal
        )
        self._task = self.bar.add_task("Importing", total=None)

    def begin(self, stage: str, total: int) -> None:
        self.bar.reset(self._task, description=stage, total=total)

    def advance(self, amount: int) -> None:
        self.bar.advance(self._task, amount)

    def fail(self, where: str, cause: str) -> None:
        """Name something that did not go in. The command will exit with 1."""
        self.failures += 1
        self._console.out(printable(f"{where}: {cause}"), highlight=False)

    def note(self, where: str, note: str, times: int = 1) -> None:
        """Count something that was changed or left out on purpose."""
        if note not in self._notes and len(self._notes) >= _MAX_NOTES:
            note = "Other things were changed or left out, of too many kinds to list."
        self._notes[note] += times
        self._first_places.setdefault(note, where)

    def print_totals(self) -> None:
        for note, times in self._notes.items():
            place = self._first_places[note]
            count = place if times == 1 else f"{times:,} times, first in {place}"
            click.echo(printable(f"Note: {note} ({count})"))
        click.echo(f"Added {_listed(self.added, 'session', 'message', 'memory', 'file')}.")
        if present := +self.present:
            click.echo(f"Already there: {_listed(present, *present)}.")
        if self.failures:
            click.echo(f"{_listed(Counter(failure=self.failures), 'failure')}, named above.")


def _listed(counts: Counter[str], *kinds: str) -> str:
    def noun(kind: str) -> str:
        return kind if counts[kind] == 1 else "memories" if kind == "memory" else f"{kind}s"

    return ", ".join(f"{counts[kind]:,} {noun(kind)}" for kind in kinds)
