"""How long a job's compile takes, and over how many rounds and parts it is spread."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from planner.catalog import catalog
from planner.model.wording import counted
from planner.plan.model import Build, Row, jobs

_STANDARD_RUNNER = re.compile(r"ubuntu-(latest|\d\d\.\d\d)")
_MOST_PARTS = 256


def is_on_standard_runners(row: Row) -> bool:
    """Nothing is known of other runners than GitHub's standard ones."""
    return all(map(_STANDARD_RUNNER.fullmatch, row.settings.runner))


def compile_minutes(timeout: int) -> int:
    """What is left of a job's minutes, after time to set it up and to save the cache."""
    return timeout - min(30, timeout // 3)


def cpu_hours(row: Row) -> tuple[float, float]:
    """The least and the most for a row that compiles PyTorch, from upstream's own builds."""
    upstream = catalog.load().torch_compile
    share = len(row.gpus) / upstream.targets
    return upstream.least_hours * share, upstream.most_hours * share


def hosted_hours(row: Row) -> float:
    """For how long one round or part compiles on a hosted runner."""
    return compile_minutes(min(row.settings.timeout_minutes, catalog.load().hosted_runner.minutes)) / 60


def rounds(row: Row) -> int:
    return row.settings.rounds or (4 if row.kind.compiles_torch else 1)


def parts(row: Row) -> int:
    """PyTorch gets enough for the longest estimate on the smallest runners. The last job's rounds are the reserve."""
    if row.kind.is_repack:
        return 1
    if row.settings.parts or not (row.kind.compiles_torch and is_on_standard_runners(row)):
        return row.settings.parts or 1
    one_part = hosted_hours(row) * catalog.load().hosted_runner.private_cores
    return max(1, min(math.ceil(cpu_hours(row)[1] / one_part), _MOST_PARTS))


@dataclass(frozen=True)
class Estimate:
    """That of one job that compiles PyTorch. An extension's size is not known before its source has been fetched."""

    job: str
    cpu_hours: tuple[int, int]
    runner_hours: tuple[int, int]
    cores: int
    """Those of the runner that `runner_hours` is for."""
    parts: int

    def __str__(self) -> str:
        return (
            f"{self.job}: about {self.runner_hours[0]} to {self.runner_hours[1]} runner-hours at {self.cores} cores "
            f"({self.cpu_hours[0]} to {self.cpu_hours[1]} CPU-hours), in {counted(self.parts, 'part')}"
        )


def estimates(builds: Iterable[Build]) -> list[Estimate]:
    cores, found = catalog.load().hosted_runner.private_cores, []
    for name, (first, *_) in jobs(build for build in builds if build.row.kind.compiles_torch).items():
        least, most = cpu_hours(first.row)
        on_a_runner = round(least / cores), round(most / cores)
        found.append(Estimate(name, (round(least), round(most)), on_a_runner, cores, parts(first.row)))
    return found
