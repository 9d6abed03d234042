"""The targets that the results are compared with."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Target:
    template: str  # shows the value
    value: Callable[[dict], float]  # called with the result of each command
    _: KW_ONLY
    required: float | None  # the benchmark fails if this is missed
    aim: float
    is_upper_limit: bool = False

    def passes(self, results):
        return self.required is None or self._reaches(results, self.required)

    def describe(self, results):
        parts = []
        if self.required is not None:
            parts.append(f"required {self.required:g}: {'reached' if self.passes(results) else 'MISSED'}")
        parts.append(f"aim {self.aim:g}: {'reached' if self._reaches(results, self.aim) else 'not reached'}")
        return f"{self.template.format(self.value(results))} ({'; '.join(parts)})"

    def _reaches(self, results, bound):
        value = self.value(results)
        return value <= bound if self.is_upper_limit else value >= bound


def faster_than(own, peer, **bounds):
    template = f"{own.name}: {{:.2f}}x as fast as {peer.name}"
    return Target(template, lambda results: results[peer].seconds / results[own].seconds, **bounds)


def at_most_times(own, other, **bounds):
    template = f"{own.name}: {{:.2f}}x the time of {other.name}"
    return Target(
        template, lambda results: results[own].seconds / results[other].seconds, is_upper_limit=True, **bounds
    )


def less_memory_than(own, peer, **bounds):
    return Target(
        "in 1/{:.1f} of its memory", lambda results: results[peer].megabytes / results[own].megabytes, **bounds
    )


def at_most_seconds(own, **bounds):
    return Target("{:.2f} s", lambda results: results[own].seconds, is_upper_limit=True, **bounds)


def at_most_megabytes(own, **bounds):
    return Target("{:.0f} MB", lambda results: results[own].megabytes, is_upper_limit=True, **bounds)
