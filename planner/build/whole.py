"""Which packages of a CI run may be published, although other jobs have failed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from planner.build.wheelhouse import Wheelhouse
from planner.plan.ci import Group
from planner.plan.model import Build
from planner.plan.select import with_needs


def whole_files(
    wheelhouse: Wheelhouse, builds: Sequence[Build], tests: Sequence[Group], results: Path, warn: Callable[[str], None]
) -> list[Path]:
    """The files of each package whose builds are all there and sound, and have passed `tests`, as have all it needs.

    `results` has a file for each test job that has ended, such as `test.JOB`, which holds the job's status.
    """
    packages = {build.job: build.row.package for build in builds}
    held = {build.row.package: f"{build.id}: {fault}" for build in builds if (fault := wheelhouse.fault(build))}
    for group in tests:
        for job in (str(entry["id"]) for entry in group.entries):
            result = results / f"{group.purpose}.{job}"
            if not result.is_file() or result.read_text(encoding="utf-8").strip() != "success":
                held.setdefault(packages[job], f"{group.purpose} {job} has not passed")

    # What is published already holds nothing back.
    made = set(builds)
    needs = {(build.row.package, need.row.package) for build in builds for need in with_needs([build]) if need in made}
    while waiting := {package: need for package, need in sorted(needs) if need in held and package not in held}:
        held |= {package: f"it needs {need}" for package, need in waiting.items()}
    for package, reason in held.items():
        warn(f"{package} is held back: {reason}")
    return [wheelhouse.files(build)[-1] for build in builds if build.row.package not in held]
