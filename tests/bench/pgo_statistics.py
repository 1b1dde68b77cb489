"""The arithmetic of the PGO benchmark's table."""
import random
import statistics
from dataclasses import dataclass

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: tuple[float, ...]  # the same figure from rounds that were drawn again with replacement

    @property
    def interval(self) -> tuple[float, float]:
        """At 95% confidence. It covers the noise of timing these builds, not that of recording and building again."""
        cuts = statistics.quantiles(self.resampled, n=40)
        return cuts[0], cuts[-1]

    def __str__(self) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(self.value, *self.interval)


def speed(reference: list[float], other: list[float], seed: str) -> Estimate:
    """The other build's speed as a multiple of the reference's, given their seconds in each round: the median ratio.
    Estimates that will be averaged need different seeds."""
    ratios = [before / after for before, after in zip(reference, other, strict=True)]
    draw = random.Random(seed)
    return Estimate(statistics.median(ratios),
                    tuple(statistics.median(draw.choices(ratios, k=len(ratios))) for _ in range(RESAMPLES)))


def geometric_mean(estimates: list[Estimate]) -> Estimate:
    return Estimate(statistics.geometric_mean(each.value for each in estimates),
                    tuple(map(statistics.geometric_mean, zip(*(each.resampled for each in estimates)))))


def share_of_saving(counts: list[tuple[int, int, int]]) -> float | None:
    """Each program gives its count without a profile, with the sampled one and with the instrumented one. One program's
    share can be negative, so the counts are averaged first. The result is None if instrumentation saves nothing."""
    sampled = statistics.geometric_mean(own / plain for plain, own, _ in counts)
    instrumented = statistics.geometric_mean(best / plain for plain, _, best in counts)
    return (1 - sampled) / (1 - instrumented) if instrumented < 1 else None
