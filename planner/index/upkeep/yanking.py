"""Withdraw published files without deleting them, and offer them again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.errors import InputError
from planner.index.records import FolderListing
from planner.index.static import StaticIndex
from planner.index.upkeep.selection import by_folder, is_bare_name, select_some
from planner.plan.select import Selection


def set_yanked(
    index: StaticIndex, names: Sequence[str], filters: Selection, reason: str | None, *, dry_run: bool
) -> dict[str, bool]:
    """Yank files, or with None for the reason, restore them. Gives the key of each, and whether it changes."""
    if filters == Selection() and (not names or any(map(is_bare_name, names))):
        raise InputError("say which files: give a file's name, NAME==VERSION, a range such as 'NAME<2', or a filter")
    files = select_some(index, names, filters, wholly=True)
    changes = {file.key: _changes(file.entry.yanked, reason) for file in files}
    if not dry_run:
        changing = by_folder([file for file in files if changes[file.key]])
        index.announce(changing)
        for folder, filenames in changing.items():
            index.edit(folder, partial(_with_yank, filenames, reason))
        # Those that are unchanged may come from a yank that was killed between its record and its pages.
        index.refresh(by_folder(files))
    return changes


def _changes(old: str | None, new: str | None) -> bool:
    if old is not None and new == "":
        return False  # Yanking again without a reason keeps the first one.
    return old != new


def _with_yank(names: list[str], reason: str | None, listing: FolderListing) -> FolderListing:
    """A file may have been pruned since it was selected."""
    return listing.changed(
        {name: replace(listing.files[name], yanked=reason) for name in names if name in listing.files},
        {name: replace(listing.removed[name], yanked=reason) for name in names if name in listing.removed},
    )
