"""Find what some builds need, where it is not to be built."""

from collections.abc import Callable, Container, Sequence

from planner.build.wheelhouse import Wheelhouse
from planner.errors import Failure
from planner.index.missing import find_published
from planner.index.published_file import PublishedFile
from planner.matrix.loading import Matrix
from planner.plan.model import Build
from planner.plan.select import with_needs


def find_needs(
    matrix: Matrix, builds: Sequence[Build], known: Container[Build], warn: Callable[[str], None]
) -> dict[Build, PublishedFile]:
    """The published file of each need that wheelhouse/ lacks. It is a Failure if the index lacks one too."""
    wheelhouse, index = Wheelhouse(matrix.root), matrix.tables.index
    needs = [need for need in with_needs(builds, done=known.__contains__) if need not in builds and need not in known]
    absent = [need for need in needs if not wheelhouse.current(need)]
    published = find_published(matrix, absent, warn) if absent and (index.url or index.upload) else {}
    if lacking := [need for need in absent if need not in published]:
        fix = "build it first, or leave out --fetch-needs"
        raise Failure(*(f"{need.id} is needed, but {wheelhouse.fault(need)}; {fix}" for need in lacking))
    return published
