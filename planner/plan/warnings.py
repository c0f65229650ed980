"""What is doubtful about a plan that can be built."""

from collections.abc import Iterable, Iterator, Sequence

from planner.matrix.loading import Matrix
from planner.model.locations import is_http
from planner.model.python import Python
from planner.model.wording import some
from planner.plan import cost
from planner.plan.model import Build, Pair, Row, Skip, describe


def warnings(matrix: Matrix, builds: Sequence[Build], skipped: Sequence[Skip]) -> Iterator[str]:
    rows = list(dict.fromkeys(build.row for build in builds))
    yield from _unused_values(matrix, builds, skipped)
    yield from _doubtful_torches(matrix, rows)
    unserved = sorted({build.format for build in builds} - {"wheel"})
    if unserved and is_http(matrix.tables.index.upload or ""):
        yield (
            f"index.upload is an index server, which takes only wheels, so {' and '.join(unserved)} builds are never "
            'published; set formats = ["wheel"] under [matrix]'
        )
    in_conda = [build.row for build in builds if build.format == "conda" and build.row.kind.is_extension]
    if undescribed := _few(row.package for row in in_conda if row.metadata is None):
        yield f"the conda recipes of {undescribed} lack their dependencies and licence until you run `plan sync`"
    if exposed := _few(matrix.lock.exposed):
        yield (
            f"the lock holds the address of {exposed} on an index that may be private; `plan sync` takes it out, "
            "and if it has a token, revoke that"
        )
    affected: dict[str, list[Row]] = {}
    for row in rows:
        for note in (*row.warnings, *_runner_notes(matrix, row)):
            affected.setdefault(note, []).append(row)
    for note, own in affected.items():
        yield f"{_few(row.package for row in own)} on {_few(row.pair.name for row in own)}: {note}"


def _unused_values(matrix: Matrix, builds: Sequence[Build], skipped: Sequence[Skip]) -> Iterator[str]:
    built = _selecting(
        matrix, {build.row.pair for build in builds}, {python for build in builds for python in build.pythons}
    )
    tried = _selecting(matrix, {skip.pair for skip in skipped}, {skip.python for skip in skipped if skip.python})
    has_pythons = any(build.pythons for build in builds) or any(skip.python for skip in skipped)
    for value, is_built in built.items():
        if not is_built and tried[value]:
            yield f"{value} yields no build; `plan show` says why"
        elif not is_built and (has_pythons or not value.startswith("Python")):
            yield f"{value} selects nothing; take it out"
    for name in sorted({skip.package for skip in skipped} - {build.row.package for build in builds}):
        yield f"package {name} yields no build; `plan show` says why"


def _selecting(matrix: Matrix, pairs: set[Pair], pythons: set[Python]) -> dict[str, bool]:
    """For each value under [matrix], whether it selects any of these."""
    axes = matrix.tables.matrix
    return {
        **{f"ROCm {value}": any(value.has_rocm(pair.rocm) for pair in pairs) for value in axes.rocm},
        **{f"torch {value}": any(value.has_pair(pair.rocm, pair.torch) for pair in pairs) for value in axes.torch},
        **{f"Python {value}": any(map(value.has_python, pythons)) for value in axes.python},
    }


def _doubtful_torches(matrix: Matrix, rows: Sequence[Row]) -> Iterator[str]:
    for table in matrix.tables.torch_builds:
        if table.version is None and table.index not in matrix.lock.indexes:
            yield f"nothing is known of {table.index} yet; run `plan sync`"
    for pair in dict.fromkeys(row.pair for row in rows):
        if pair.build is None:
            yield f"{describe(pair)} is untested: upstream never published that pair"
    for build in dict.fromkeys(row.pair.build for row in rows if not row.label.from_source):
        if build and not build.confirmed:
            yield f"torch {build.version} is expected at {build.index}; `plan sync` confirms it and learns its Pythons"


def _runner_notes(matrix: Matrix, row: Row) -> Iterator[str]:
    settings, hosted = row.settings, matrix.catalog.hosted_runner
    if not cost.is_on_standard_runners(row):
        return
    if settings.timeout_minutes > hosted.minutes:
        yield (
            f"timeout-minutes is {settings.timeout_minutes}, but GitHub ends a hosted job after {hosted.minutes}, and "
            "an unfinished compile is then lost; lower it and raise `rounds`, or name your own `runner`"
        )
    if row.kind.compiles_torch:
        (least, most), parts = cost.cpu_hours(row), cost.parts(row)
        hours = (cost.rounds(row) + (parts if parts > 1 else 0)) * cost.hosted_hours(row)
        if least > hours * hosted.private_cores:
            yield (
                f"the compile takes about {least:.0f} to {most:.0f} CPU-hours, and its parts and rounds on GitHub's "
                f"hosted runners give {hours * hosted.private_cores:.0f} ({hours * hosted.public_cores:.0f} in a "
                "public repository); name fewer `gpus`, a larger `runner` or more `parts`"
            )


def _few(names: Iterable[str]) -> str:
    return some(list(dict.fromkeys(names)))
