"""Check a static index's records, pages and files against each other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial

from packaging.version import Version

from planner.artifacts.package import read_whole_record
from planner.errors import Failure, InputError
from planner.index import front, pages
from planner.index.records import FILES, FOLDER, SUBDIR, SUMMARY, DamagedRecord, Entry, FolderListing, Summary
from planner.index.static import FRONT, StaticIndex, with_noarch
from planner.index.stores.storage import Stored
from planner.model.files import format_of, parse_name
from planner.model.label import Label
from planner.model.locations import FILE_NAME
from planner.model.record import Porting
from planner.remote.connections import in_parallel


class Harm(Enum):
    """The kinds of damage, with what each means."""

    LOST_RECORD = "the record is missing"
    DAMAGED_RECORD = "the record cannot be read"
    OLD_RECORD = "the record is older than its pages"
    STALE_PAGE = "it is missing, or says something other than its record"
    LOST_FILE = "it is in the record, but is not stored"
    DAMAGED_FILE = "its size or its hash is not the recorded one"
    LOST_METADATA = "its .metadata file is missing or damaged"
    UNRECORDED_FILE = "it is stored, but is not in the record"
    UNFINISHED_PRUNE = "it is pruned, but its deletion is unfinished"
    FOREIGN_PAGE = "it has no record, and plan did not write it"

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Damage:
    key: str
    harm: Harm
    stored: Stored | None = None
    """The file as it was seen."""

    @property
    def folder(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]


@dataclass(frozen=True)
class Survey:
    folders: list[str]
    files: int
    damage: list[Damage]
    copies: list[str]
    """Folders such as saxpy.bak, whose files belong in another. They are no part of the index."""
    of_earlier_port: list[str]
    """The keys of the files on offer that the first port made."""


def verify(index: StaticIndex, *, hashes: bool) -> Survey:
    """No file is read whole unless `hashes` asks for it."""
    index.check_top()
    summary, damage = _summary(index)
    candidates = _folders(index, summary)
    copies = [folder for folder in candidates if _is_copy(index, folder)]
    folders = with_noarch([folder for folder in candidates if folder not in copies])
    if not folders and not summary.serial and not index.store.exists(SUMMARY):
        raise InputError(f"{index.store.location} holds no index that plan published; check the place")
    is_whole, files = not damage and summary.folders.keys().isdisjoint(copies), 0
    earlier = []
    for folder in folders:
        listing, found = survey_folder(index, folder, hashes=hashes, is_known=folder in summary.folders)
        damage += found
        if listing:
            files += len(listing.files)
            earlier += _of_earlier_port(index, folder, listing)
            is_whole &= summary.folders.get(folder) == front.rows(listing)
    if not any(each.key == SUMMARY for each in damage):
        damage += _top_pages(index, summary) if is_whole else [Damage(SUMMARY, Harm.STALE_PAGE)]
    return Survey(folders, files, damage, copies, earlier)


def survey_folder(
    index: StaticIndex, folder: str, *, hashes: bool, is_known: bool
) -> tuple[FolderListing | None, list[Damage]]:
    """A folder's record, if it can be read, and its damage. `is_known` says that the summary lists it."""
    record = f"{folder}/{FILES}"
    # A publisher writes a file, then its record, then its pages. Read in the other order, none seems lost.
    serial = last_serial(index, folder)
    page = index.store.read(pages.main_page(folder))
    if not index.store.exists(record):
        if page is not None and not is_known and not pages.is_ours(page):
            return None, [Damage(pages.main_page(folder), Harm.FOREIGN_PAGE)]
        return None, [Damage(record, Harm.LOST_RECORD)]
    try:
        listing = index.listing(folder)
    except DamagedRecord:
        return None, [Damage(record, Harm.DAMAGED_RECORD)]
    if serial > listing.serial:
        return None, [Damage(record, Harm.OLD_RECORD)]
    objects = index.store.objects(folder)
    recorded = in_parallel(partial(_check_file, index, folder, objects, hashes), listing.files.values())
    damage = [*filter(None, recorded), *_strays(folder, listing, objects)]
    for key, make in pages.folder_pages(folder, bool(listing.removed) or pages.REMOVED in objects).items():
        if not pages.says(key, index.store.read(key), make(listing)):
            damage.append(Damage(key, Harm.STALE_PAGE))
    return listing, damage


def last_serial(index: StaticIndex, folder: str) -> int:
    """The highest that any of its pages has."""
    return max(pages.serial_of(key, index.store.read(key)) for key in pages.folder_pages(folder, has_removals=False))


def _of_earlier_port(index: StaticIndex, folder: str, listing: FolderListing) -> list[str]:
    """A file's own build record is read only if its publisher kept nothing of its port."""

    def read(entry: Entry) -> Porting | None:
        # A file that is lost or damaged is reported as such.
        with suppress(InputError, Failure, OSError), index.store.open(f"{folder}/{entry.filename}") as file:
            record = read_whole_record(entry.filename, file)
            return record.porting if record else None
        return None

    offered = [entry for entry in listing.files.values() if entry.yanked is None and entry.fingerprint]
    unknown = [
        entry for entry in offered if not entry.porting and entry.project not in ("torch", "pytorch", "libtorch")
    ]
    portings = {entry.filename: entry.porting for entry in offered}
    portings.update(zip((entry.filename for entry in unknown), in_parallel(read, unknown), strict=True))
    return [f"{folder}/{name}" for name, porting in portings.items() if porting and porting.is_earlier]


def is_package(name: str) -> bool:
    return bool(format_of(name) and FILE_NAME.fullmatch(name))


def _summary(index: StaticIndex) -> tuple[Summary, list[Damage]]:
    page = index.store.read(FRONT)
    if not index.store.exists(SUMMARY):
        if page is not None and not pages.is_ours(page):
            raise Failure(f"{index.where(FRONT)} is not a page that plan wrote, and there is no {SUMMARY} beside it")
        return Summary(), [Damage(SUMMARY, Harm.LOST_RECORD)]
    try:
        return index.summary(), []
    except DamagedRecord:
        return Summary(), [Damage(SUMMARY, Harm.DAMAGED_RECORD)]


def _folders(index: StaticIndex, summary: Summary) -> list[str]:
    """Those that the summary lists, and those that hold a record, a page or a package."""
    tops = [top for top in index.store.folders("") if re.fullmatch(FOLDER, f"{top}/any")]
    stored = [f"{top}/{name}" for top in tops for name in index.store.folders(top)]
    others = [
        folder
        for folder in stored
        if folder not in summary.folders
        and re.fullmatch(FOLDER, folder)
        and any(name == FILES or is_package(name) for name in index.store.objects(folder))
    ]
    return sorted([*summary.folders, *others])


def _is_copy(index: StaticIndex, folder: str) -> bool:
    """Whether it has files, recorded or else stored, and all of them belong in another folder."""
    top, _, name = folder.partition("/")
    listing = FolderListing()
    with suppress(DamagedRecord):
        listing = index.listing(folder)
    if pages.is_channel(folder):
        subdirs = {entry.conda.get("subdir") for entry in listing.files.values() if entry.conda}
        return name not in subdirs if subdirs else not re.fullmatch(SUBDIR, name)

    def belongs(project: str, version: Version) -> bool:
        label = Label.of(version)
        return project == name and (label is None or label.index == top)

    named = list(filter(None, map(parse_name, [*listing.files, *listing.removed] or index.store.objects(folder))))
    return bool(named) and not any(belongs(*each) for each in named)


def _check_file(
    index: StaticIndex, folder: str, objects: dict[str, Stored], hashes: bool, entry: Entry
) -> Damage | None:
    key, stored = f"{folder}/{entry.filename}", objects.get(entry.filename)
    if stored is None:
        return Damage(key, Harm.LOST_FILE)
    if stored.size != entry.size or (hashes and index.store.sha256(key) != entry.sha256):
        return Damage(key, Harm.DAMAGED_FILE, stored)
    if index.metadata(folder, entry) is None:
        return Damage(key, Harm.LOST_METADATA, stored)
    return None


def _strays(folder: str, listing: FolderListing, objects: dict[str, Stored]) -> Iterator[Damage]:
    for name, removal in listing.removed.items():
        stored = objects.get(name)
        if removal.state == "pruning" or (removal.state == "pruned" and stored):
            yield Damage(f"{folder}/{name}", Harm.UNFINISHED_PRUNE, stored)
        elif stored and stored.tag != removal.remains:
            yield Damage(f"{folder}/{name}", Harm.UNRECORDED_FILE, stored)
    for name, stored in objects.items():
        if name not in listing.files and name not in listing.removed and is_package(name):
            yield Damage(f"{folder}/{name}", Harm.UNRECORDED_FILE, stored)


def _top_pages(index: StaticIndex, summary: Summary) -> list[Damage]:
    stale = [key for key, make in pages.label_pages(summary).items() if index.store.read(key) != make(summary)]
    if not front.is_current(index.store.read(FRONT) or b"", summary):
        stale.append(FRONT)
    return [Damage(key, Harm.STALE_PAGE) for key in stale]
