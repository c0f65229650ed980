"""Delete old nightlies and old versions from a static index."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from packaging.version import Version

from planner.index.records import FolderListing, Removal, rank, timestamp
from planner.index.static import StaticIndex
from planner.index.stores.storage import NoSpace
from planner.index.upkeep.pins import needed
from planner.index.upkeep.selection import Held, by_folder, folders_of, holdings, select
from planner.plan.select import Selection

_NIGHT = re.compile(r"(?:^|\+rocm)[\d.!]+(?:(?:a|b|rc)\d+)?(?:\.post\d+)?[._]?(?:dev|a|rc)(20\d{6})")
"""As in upstream's 2.16.0.dev20261221 and AMD's +rocm7.13.0a20260411, and not in a commit such as +gita20240101."""


@dataclass(frozen=True)
class Retention:
    """What to keep. With both, only old nightlies go, and the newest of them stay."""

    versions: int | None = None
    """How many versions of each package, for each ROCm, torch and format."""
    nightly_days: int | None = None


@dataclass(frozen=True)
class Pruning:
    deleted: list[Held]
    spared: list[tuple[Held, Held]]
    """Each file that would have gone, with a kept one that needs it."""
    unfinished: list[str]
    """The keys that an earlier prune took off the pages, and did not live to delete."""


def prune(index: StaticIndex, filters: Selection, retention: Retention, *, dry_run: bool) -> Pruning:
    folders = folders_of(index)
    old = {file.key for file in _old(select(index, (), filters, wholly=True), retention)}
    files = holdings(index, folders)
    needs = needed(index, [file for file in files if file.key not in old], files)
    result = Pruning(
        deleted=[file for file in files if file.key in old and file.key not in needs],
        spared=[(file, needs[file.key]) for file in files if file.key in needs],
        unfinished=_all_condemned(index, folders),
    )
    if not dry_run and (result.deleted or result.unfinished):
        try:
            _carry_out(index, result)
        except NoSpace:
            # Records and pages need room. Until they are written, the pages link to these files in vain.
            index.store.delete(lambda: [*_all_condemned(index, folders), *(file.key for file in result.deleted)])
            _carry_out(index, result)
    return result


def _carry_out(index: StaticIndex, pruning: Pruning) -> None:
    names = by_folder(pruning.deleted)
    index.announce(names)
    for folder, filenames in names.items():
        index.edit(folder, partial(_without, filenames))
    finish(index, sorted({*names, *(key.rpartition("/")[0] for key in pruning.unfinished)}))


def _all_condemned(index: StaticIndex, folders: Sequence[str]) -> list[str]:
    return [f"{folder}/{name}" for folder in folders for name in _condemned(index.listing(folder))]


def finish(index: StaticIndex, folders: Sequence[str]) -> None:
    """Write the pages of these folders, and then delete the files that their records had condemned by then."""
    condemned = {folder: _condemned(index.listing(folder)) for folder in folders}
    index.refresh(folders)
    for folder, removals in condemned.items():
        if removals:
            index.store.delete(partial(_keys, index, folder, removals))
            index.edit(folder, partial(_as_pruned, removals))


def _old(files: list[Held], retention: Retention) -> list[Held]:
    if retention.versions is not None:
        lines: dict[object, list[Held]] = {}
        for file in files:
            lines.setdefault(_line(file), []).append(file)
        files = [file for line in lines.values() for file in _beyond(line, retention.versions)]
    if retention.nightly_days is not None:
        limit = datetime.now(UTC) - timedelta(days=retention.nightly_days)
        files = [file for file in files if (night := _night(file)) and night < limit]
    return files


def _line(file: Held) -> object:
    """Files that succeed one another. Nightlies are a line of their own, so that they push out no release."""
    label = file.label
    if label and _is_nightly_torch(file):
        label = replace(label, torch=None)
    return file.folder, file.entry.project, file.format, str(label), _is_nightly(file)


def _beyond(line: list[Held], count: int) -> list[Held]:
    """The files that are older than the newest `count` versions on offer. A candidate pushes out no release."""
    if count == 0:
        return line

    def older(files: list[Held], rivals: list[Held]) -> list[Held]:
        offered = sorted({_age(file) for file in rivals if file.entry.yanked is None}, reverse=True)
        return [file for file in files if len(offered) >= count and _age(file) < offered[count - 1]]

    releases = [file for file in line if not file.is_prerelease]
    return older(releases, releases) + older([file for file in line if file.is_prerelease], line)


def _age(file: Held) -> tuple[Any, Version, str]:
    return file.entry.order, rank(file.entry.torch or "0"), _date(file)


def _date(file: Held) -> str:
    """The latest date in a file's version or in its torch's, as 20261221. Empty if they have none."""
    versions = file.entry.version, file.entry.torch, file.entry.torch_version
    return max((date for version in versions for date in _NIGHT.findall(version or "")), default="")


def _is_nightly_torch(file: Held) -> bool:
    return file.entry.torch is not None and rank(file.entry.torch).is_devrelease


def _is_nightly(file: Held) -> bool:
    return bool(_date(file)) or _is_nightly_torch(file) or bool(re.search(r"\.dev\d", file.entry.version))


def _night(file: Held) -> datetime | None:
    """The date in a nightly's version, or else its upload time. None for a release."""
    if _is_nightly(file):
        for text in (_date(file), file.entry.uploaded):
            with suppress(ValueError):
                return datetime.fromisoformat(text).replace(tzinfo=UTC)
    return None


def _without(names: list[str], listing: FolderListing) -> FolderListing:
    entries = [listing.files[name] for name in names if name in listing.files]
    now = timestamp()
    return listing.changed(
        {}, {entry.filename: Removal(entry.sha256, "pruning", entry.yanked, now) for entry in entries}
    )


def _condemned(listing: FolderListing) -> dict[str, Removal]:
    return {name: removal for name, removal in listing.removed.items() if removal.state == "pruning"}


def _still(removals: dict[str, Removal], listing: FolderListing) -> list[str]:
    """Another prune may have finished with a name, and a publisher may have put its file back."""
    return [name for name, removal in removals.items() if listing.removed.get(name) == removal]


def _keys(index: StaticIndex, folder: str, removals: dict[str, Removal]) -> list[str]:
    names = _still(removals, index.listing(folder))
    return [f"{folder}/{name}{suffix}" for name in names for suffix in ("", ".metadata")]


def _as_pruned(removals: dict[str, Removal], listing: FolderListing) -> FolderListing:
    """The serial stays, since no page tells the two states apart."""
    done = {name: replace(removals[name], state="pruned") for name in _still(removals, listing)}
    return replace(listing, removed={**listing.removed, **done})
