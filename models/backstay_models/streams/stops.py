"""Stop sequences for a provider that does not take them, which are then looked for here."""


class StopFinder:
    """Passes on streamed text up to the first stop sequence, which may span several pieces."""

    def __init__(self, sequences: list[str]) -> None:
        self.met: str | None = None
        self._sequences = sequences
        self._held = ""  # This may yet turn out to begin a sequence.

    def feed(self, text: str) -> str:
        """Return the text that is now known to come before any sequence."""
        if self.met:
            return ""
        text, self._held = self._held + text, ""
        # A model would have stopped at the sequence that ends first.
        ends = [(at + len(each), at) for each in self._sequences if (at := text.find(each)) >= 0]
        if ends:
            end, start = min(ends)
            self.met = text[start:end]
            return text[:start]
        start = min(_start_of_part(text, sequence) for sequence in self._sequences)
        self._held = text[start:]
        return text[:start]

    def release(self) -> str:
        """Return what was held back, once no more text will come."""
        held, self._held = self._held, ""
        return held


def _start_of_part(text: str, sequence: str) -> int:
    """Return where `text` ends with the start of `sequence`, or else its length."""
    at = text.find(sequence[0], max(len(text) - len(sequence) + 1, 0))
    while at >= 0 and not sequence.startswith(text[at:]):
        at = text.find(sequence[0], at + 1)
    return at if at >= 0 else len(text)
