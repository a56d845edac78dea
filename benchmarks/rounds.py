"""Contenders alternate round by round, so that a change in the machine's load hits them alike."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from benchmarks.contenders.contender import Contender
from benchmarks.measurements import Bench, Measurement

Results = dict[str, dict[str, float]]  # by figure, then by contender


async def measure(
    bench: Bench, contenders: Sequence[Contender], measurement: Measurement
) -> Results:
    """The median of the rounds."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    contenders = [each for each in contenders if each.name in measurement.of]
    for number in range(measurement.rounds):
        for contender in reversed(contenders) if number % 2 else contenders:
            for figure, value in (await measurement.take(bench, contender)).items():
                samples[figure][contender.name].append(value)
    return {
        figure: {name: median(values) for name, values in by_contender.items()}
        for figure, by_contender in samples.items()
    }
