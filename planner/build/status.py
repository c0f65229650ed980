"""Which planned files exist, in wheelhouse/ or on the index."""

from collections.abc import Mapping
from typing import Literal

from planner.artifacts.package import read_whole_record
from planner.build.wheelhouse import Wheelhouse
from planner.index.published_file import PublishedFile
from planner.plan.model import Build, Plan
from planner.remote.connections import in_parallel

State = Literal["built", "published", "yanked", "absent"]


def states(plan: Plan, published: Mapping[Build, PublishedFile]) -> dict[Build, State]:
    """A file that is out of date, or that fails the audit, counts as absent."""
    wheelhouse = Wheelhouse(plan.matrix.root)

    def state(build: Build) -> State:
        if build in published:
            return "yanked" if published[build].yanked else "published"
        return "built" if wheelhouse.current(build) else "absent"

    return {build: state(build) for build in plan.builds}


def of_earlier_port(plan: Plan, published: Mapping[Build, PublishedFile]) -> dict[str, State]:
    """The names of the planned files that the first port made, each with where it is."""
    wheelhouse = Wheelhouse(plan.matrix.root)
    ported = [build for build in plan.builds if build.row.kind.is_extension and build.row.settings.port]
    offered = [published[build] for build in ported if build in published and not published[build].yanked]
    portings = zip(offered, in_parallel(PublishedFile.porting, offered), strict=True)
    found: dict[str, State] = {
        file.filename: "published" for file, porting in portings if porting and porting.is_earlier
    }
    for path in filter(None, (wheelhouse.current(build) for build in ported if build not in published)):
        with path.open("rb") as file:
            record = read_whole_record(path.name, file)
        if record and record.porting.is_earlier:
            found[path.name] = "built"
    return found
