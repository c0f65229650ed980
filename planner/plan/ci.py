"""Group builds into the jobs of a GitHub Actions run."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Literal, TypeVar

from planner.errors import InputError
from planner.plan.model import Build, Row, jobs
from planner.plan.select import with_needs

SHARD_SIZE = 256
"""GitHub's limit on the jobs of one matrix."""
MAX_OUTPUT_CHARACTERS = 500_000
"""GitHub allows a job 1 MB of outputs, counted as UTF-16."""

Entry = dict[str, object]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Group:
    """One job of the workflow file, with the entries of its matrix."""

    purpose: Literal["build", "test", "emulate"]
    entries: list[Entry]
    shard: int
    stage: int | None = None
    """Only builds have a stage."""
    round: int = 1

    @property
    def name(self) -> str:
        parts = [f"{self.purpose}-{self.stage}" if self.stage else self.purpose]
        if self.shard > 1:
            parts.append(f"shard-{self.shard}")
        if self.round > 1:
            parts.append(f"round-{self.round}")
        return "-".join(parts)


def rounds(row: Row) -> int:
    return row.settings.rounds or (4 if row.kind.compiles_torch else 1)


def compile_minutes(timeout: int) -> int:
    """What is left of a job's minutes, after time to set it up and to save the cache."""
    return timeout - min(30, timeout // 3)


def to_build(selected: Sequence[Build], published: Container[Build]) -> list[Build]:
    """Those that are not published, with all that they need and that is not published either."""
    return [build for build in with_needs(selected, done=published.__contains__) if build not in published]


def groups(builds: Sequence[Build], *, emulate: bool) -> list[Group]:
    """The groups that build, in the order that they run, and then those that test."""
    found = list(_build_groups(builds))
    tested = jobs(build for build in builds if build.format == "wheel" and build.row.settings.test).values()
    on_gpus = [_entry(job, job[0].row.settings.gpu_runner) for job in tested if job[0].row.settings.gpu_runner]
    found += [Group("test", entries, shard) for shard, entries in shards(on_gpus).items()]
    if emulate:
        emulated = [_entry(job, job[0].row.settings.runner) for job in tested]
        found += [Group("emulate", entries, shard) for shard, entries in shards(emulated).items()]
    return found


def unrun_tests(builds: Sequence[Build], *, emulate: bool) -> Iterator[str]:
    """A warning for each package whose `test` no job runs."""
    tested = jobs(build for build in builds if build.row.settings.test).values()
    run = {
        job[0].row.package for job in tested if job[0].format == "wheel" and (emulate or job[0].row.settings.gpu_runner)
    }
    fix = 'it needs the format "wheel", and a `gpu-runner` under [build] or `emulate` under [ci]'
    for package in sorted({job[0].row.package for job in tested} - run):
        yield f"the workflow does not run the `test` of {package}, and so publishes it untested; {fix}"


def build_entries(builds: Sequence[Build], stage: int | None) -> list[Entry]:
    """One entry for each job of that stage, or of every stage."""
    first_rounds = [group for group in _build_groups(builds) if group.round == 1]
    return [entry for group in first_rounds if stage in (None, group.stage) for entry in group.entries]


def as_matrix(entries: Sequence[Entry]) -> str:
    return json.dumps({"include": entries}, separators=(",", ":"))


def as_outputs(found: Sequence[Group]) -> str:
    """The lines for $GITHUB_OUTPUT. There are none if there is nothing to do."""
    lines = [f"{group.name}={as_matrix(group.entries)}\n" for group in found]
    if sum(map(len, lines)) > MAX_OUTPUT_CHARACTERS:
        raise InputError(
            "there are more builds than one run of GitHub Actions can be told of; "
            "start the workflow by hand for one package or ROCm at a time"
        )
    return "".join([*lines, "any=true\n"]) if lines else ""


def shards(items: Sequence[Item]) -> dict[int, list[Item]]:
    """By their numbers, from 1."""
    starts = range(0, len(items), SHARD_SIZE)
    return {number: list(items[start : start + SHARD_SIZE]) for number, start in enumerate(starts, 1)}


def _build_groups(builds: Sequence[Build]) -> Iterator[Group]:
    """Jobs with the most rounds come first, so that few shards need later rounds."""
    ordered = sorted(jobs(builds).values(), key=lambda job: (job[0].stage, -rounds(job[0].row)))
    for stage, in_stage in groupby(ordered, key=lambda job: job[0].stage):
        for shard, members in shards(list(in_stage)).items():
            for number in range(1, rounds(members[0][0].row) + 1):
                entries = [_entry(job, job[0].row.settings.runner) for job in members if rounds(job[0].row) >= number]
                yield Group("build", entries, shard, stage, number)


def _entry(job: Sequence[Build], runner: Sequence[str]) -> Entry:
    first, row = job[0], job[0].row
    timeout = row.settings.timeout_minutes
    inputs = list(dict.fromkeys(build.job for build in with_needs(job)))
    entry: Entry = {
        "id": first.job,
        "runner": runner[0] if len(runner) == 1 else list(runner),
        "timeout": timeout,
        "limit": f"{compile_minutes(timeout)}m",
    }
    if first.id != first.job:
        entry["builds"] = " ".join(build.id for build in job)
    if wheel_job := next((build.wheel_job for build in job if build.wheel_job), None):
        entry["shares"] = wheel_job
    if len(inputs) > 1:
        entry["inputs"] = "{" + ",".join(inputs) + "}"
    if rounds(row) > 1:
        entry["rounds"] = rounds(row)
    return entry


def sample(builds: Sequence[Build]) -> list[Build]:
    """Few builds, with what they need, that between them have each package, ROCm, torch, Python and format."""

    @cache
    def values(build: Build) -> set[object]:
        pair = build.row.pair
        return {build.row.package, ("rocm", str(pair.rocm)), pair.torch, ("format", build.format), *build.pythons}

    covered: set[object] = set()
    chosen: list[Build] = []
    # Take the newest build that adds the most values, until none adds any. What a build adds can only fall.
    for gain in range(max((len(values(build)) for build in builds), default=0), 0, -1):
        for build in reversed(builds):
            if len(values(build) - covered) == gain:
                chosen.append(build)
                covered.update(*map(values, with_needs([build])))
    return with_needs(chosen)
