"""Which planned builds the live index already has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from planner.errors import Failure, InputError
from planner.index.freshness import Change, Judge
from planner.index.published_file import PublishedFile
from planner.index.reader import published, removed
from planner.matrix.loading import Matrix
from planner.model.locations import folder_of, is_http
from planner.plan.model import Build
from planner.remote.connections import in_parallel


@dataclass(frozen=True)
class _Listing:
    build: Build
    file: PublishedFile
    change: Change | None


def find_published(
    matrix: Matrix,
    builds: Sequence[Build],
    warn: Callable[[str], None],
    *,
    any_version: bool = False,
    to_publish: bool = False,
) -> dict[Build, PublishedFile]:
    """Each build that is published and current, with its file. One that is published from other inputs is a Failure.

    One whose source has changed since is missing, and a Failure if the missing builds are `to_publish`.
    Where only the build can know a `path` source's version, it counts as missing unless `any_version` is set.
    Without it the missing builds are about to be made, so a name that was pruned is a Failure too.
    """
    location, judge = _location(matrix), Judge(matrix.root)
    asked = [build for build in builds if any_version or build.row.version or build.row.source.kind != "path"]
    pages = list(dict.fromkeys(map(_page, builds)))
    listed = dict(zip(pages, in_parallel(lambda page: published(location, *page), pages), strict=True))
    found, conflicts = {}, []
    for listing in filter(None, in_parallel(lambda build: _best(judge, build, listed[_page(build)]), asked)):
        if listing.change is None:
            found[listing.build] = listing.file
        elif to_publish or listing.change is Change.INPUTS:
            conflicts.append(_conflict(listing))
        else:
            warn(_conflict(listing))
    if not any_version and not is_http(matrix.tables.index.upload or ""):
        conflicts += _taken_names(location, [build for build in builds if build.row.version and build not in found])
    if conflicts:
        raise Failure(*conflicts)
    return found


def with_facts(file: PublishedFile, build: Build) -> PublishedFile:
    """The file with its fingerprint and its GPUs. Its own record is read, unless its page shows it to be as planned."""
    if file.fingerprint and build.accepts(file.fingerprint):
        return replace(file, gpus=build.row.gpus)
    return file.with_record()


def is_stale(file: PublishedFile, build: Build) -> bool:
    """A file that was built by other means has no fingerprint, and is taken as it is."""
    return file.fingerprint is not None and not build.accepts(file.fingerprint)


def _location(matrix: Matrix) -> str:
    table = matrix.tables.index
    if table.url:
        return table.url
    if table.upload is None:
        raise InputError(f"{matrix.file}: index.url: missing; there is no index to compare the plan with")
    return str(folder_of(table.upload, matrix.root) or table.upload)


def _page(build: Build) -> tuple[str, str, str]:
    return build.row.label.index, build.row.package, build.format


def _best(judge: Judge, build: Build, listed: list[PublishedFile]) -> _Listing | None:
    """The file that stands for a build. Where the plan knows no version, that is the newest that is current."""
    named = sorted((file for file in listed if build.is_named(file.filename)), key=lambda file: file.version)
    files = (with_facts(file, build) for file in reversed(named))
    listings = (
        _Listing(build, file, judge.change(build, file.fingerprint, file.revision) if file.fingerprint else None)
        for file in files
    )
    if build.row.version:
        return max(listings, key=lambda listing: listing.change is not None, default=None)
    return next((listing for listing in listings if listing.change is None), None)


def _taken_names(location: str, builds: list[Build]) -> list[str]:
    """Publishing would refuse a new build under a name that was pruned or lost, but only after hours of compiling."""
    pages = list(dict.fromkeys(map(_page, builds)))
    names = dict(zip(pages, in_parallel(lambda page: removed(location, *page), pages), strict=True))
    return [
        f"{name} was published and is now {removal.state}, and only the same bytes may have that name again: publish "
        f"that file, raise `build-number` under [packages.{build.row.package}], or take the build out of the matrix"
        for build in builds
        for name, removal in names[_page(build)].items()
        if build.is_named(name)
    ]


def _conflict(listing: _Listing) -> str:
    assert listing.change
    file, row = listing.file, listing.build.row
    how = f"from {listing.change.value}"
    if file.gpus is not None and set(file.gpus) != set(row.gpus):
        how = f"for {' '.join(file.gpus) or 'no GPU'}, and the plan now has {' '.join(row.gpus) or 'none'}"
    return (
        f"{file.filename} is published, but {how}. A published file never changes: "
        f"to publish the change, raise the version, or raise `build-number` under [packages.{row.package}]"
    )
