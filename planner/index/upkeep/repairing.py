"""Mend what a survey of a static index has found. Only a pruned file is ever deleted."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from planner.index.artifact import Artifact
from planner.index.records import SUMMARY, DamagedRecord, Entry, FolderListing, Removal, Summary, timestamp
from planner.index.static import StaticIndex
from planner.index.upkeep.pruning import finish
from planner.index.upkeep.salvage import rebuild_record
from planner.index.upkeep.verifying import Damage, Harm, Survey, survey_folder

_OF_FILES = (Harm.LOST_FILE, Harm.DAMAGED_FILE, Harm.LOST_METADATA, Harm.UNRECORDED_FILE, Harm.UNFINISHED_PRUNE)


@dataclass(frozen=True)
class Repair:
    found: list[Damage]
    """That of the survey, and what came to light once a record was there again."""
    left: list[Damage]
    """What only a person can mend."""
    withdrawn: list[str]
    """The keys of files that are lost, and have been taken off the pages."""

    @classmethod
    def not_tried(cls, survey: Survey) -> Self:
        return cls(found=survey.damage, left=survey.damage, withdrawn=[])


def repair(index: StaticIndex, survey: Survey) -> Repair:
    """Publishers may be at work, so each change is made only if its file and its entry are still as they were seen."""
    if not survey.damage:
        return Repair.not_tried(survey)
    left = [damage for damage in survey.damage if damage.harm is Harm.FOREIGN_PAGE]
    folders = [folder for folder in survey.folders if folder not in {damage.folder for damage in left}]
    found = list(survey.damage)
    for damage in survey.damage:
        if damage.harm in (Harm.LOST_RECORD, Harm.DAMAGED_RECORD, Harm.OLD_RECORD) and damage.key != SUMMARY:
            rebuild_record(index, damage.folder)
            _, more = survey_folder(index, damage.folder, hashes=False, is_known=True)
            found += [each for each in more if each.harm in _OF_FILES]
    index.store.update(SUMMARY, partial(_sound_summary, folders, survey.copies))

    by_folder: dict[str, list[tuple[Damage, Artifact | None]]] = {}
    for damage in found:
        if damage.harm in _OF_FILES:
            by_folder.setdefault(damage.folder, []).append((damage, _examine(index, damage)))
    for folder, examined in by_folder.items():
        index.edit(folder, partial(_mended, index, examined))
        listing = index.listing(folder)
        left += [d for d, _ in examined if d.name not in listing.files and d.name not in listing.removed]
    finish(index, folders)
    touched = {damage.folder for damage in found} & set(folders)
    withdrawn = [
        f"{folder}/{name}"
        for folder in sorted(touched)
        for name, removal in index.listing(folder).removed.items()
        if removal.state == "lost"
    ]
    return Repair(found, left, withdrawn)


def _sound_summary(folders: list[str], copies: list[str], data: bytes | None) -> bytes | None:
    """The summary without the `copies`. The folders of a new one are pending, so any publisher fills it in."""
    with suppress(DamagedRecord):
        if data is not None:
            summary = Summary.load(data, SUMMARY)
            kept = {folder: rows for folder, rows in summary.folders.items() if folder not in copies}
            if kept == summary.folders:
                return None
            return replace(summary, serial=summary.serial + 1, folders=kept).dump()
    return Summary(pending=sorted(folders)).dump()


def _examine(index: StaticIndex, damage: Damage) -> Artifact | None:
    """The stored file, if it can be read. If its name is for these bytes, its metadata is written again."""
    if damage.stored is None or damage.harm is Harm.UNFINISHED_PRUNE or not _is_unchanged(index, damage):
        return None
    artifact = index.describe_stored(damage.key)
    listing = index.listing(damage.folder)
    known = listing.files.get(damage.name) or listing.removed.get(damage.name)
    if artifact is None or (known and known.sha256 != artifact.entry.sha256):
        return None
    index.write_metadata(artifact)
    return replace(artifact, metadata=b"")  # Thousands may be held at once.


def _is_unchanged(index: StaticIndex, damage: Damage) -> bool:
    now = index.store.stat(damage.key)
    return (now and now.tag) == (damage.stored and damage.stored.tag)


def _mended(
    index: StaticIndex, examined: list[tuple[Damage, Artifact | None]], listing: FolderListing
) -> FolderListing:
    entries: dict[str, Entry] = {}
    removals: dict[str, Removal] = {}
    for damage, artifact in examined:
        change = (
            _change(damage, artifact.entry if artifact else None, listing) if _is_unchanged(index, damage) else None
        )
        if isinstance(change, Entry):
            entries[damage.name] = change
        elif change:
            removals[damage.name] = change
    return listing.changed(entries, removals) if entries or removals else listing


def _change(damage: Damage, sound: Entry | None, listing: FolderListing) -> Entry | Removal | None:
    """What the record should say of a name. `sound` is what the stored file says, if it is the right one."""
    entry, removal = listing.files.get(damage.name), listing.removed.get(damage.name)
    remains = damage.stored.tag if damage.stored else None
    if damage.harm is Harm.UNFINISHED_PRUNE:
        # The new time turns away a publisher that is putting this file back, which the deletion would undo.
        is_pruned = removal and removal.state == "pruned" and damage.stored
        return replace(removal, state="pruning", since=timestamp()) if removal and is_pruned else None
    if entry:
        if damage.harm is Harm.UNRECORDED_FILE:
            return None  # Its publisher has caught up.
        if sound:
            return replace(entry, size=sound.size, metadata_sha256=sound.metadata_sha256)
        return Removal(entry.sha256, "lost", entry.yanked, timestamp(), remains)
    if removal and removal.state != "lost":
        return None
    if sound and damage.stored:
        return replace(sound, uploaded=timestamp(damage.stored.modified), yanked=removal.yanked if removal else None)
    return replace(removal, remains=remains) if removal else None
