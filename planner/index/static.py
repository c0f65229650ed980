"""An index that is only files: its records, and the pages that are made from them.

Writes go in an order that keeps every link good: a file, its folder's record, that folder's pages, the summary, the
pages above, and only then any deletion. Each page is made inside `Store.update` from a record that is read there, so
that a slow publisher cannot put an older page over a newer one.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.artifacts.package import read_revision
from planner.errors import Failure, InputError
from planner.index import front, pages
from planner.index.artifact import Artifact, describe
from planner.index.records import FILES, FOLDER, SUMMARY, Entry, FolderListing, Record, Summary
from planner.index.stores.storage import Store
from planner.model.locations import CONDA

NOARCH = f"{CONDA}/noarch"
FRONT = "index.html"


class StaticIndex:
    def __init__(self, store: Store, url: str | None = None) -> None:
        """`url` is where installers see the index, for the commands on its front page."""
        self.store, self.url = store, url
        self._parsed: dict[str, tuple[bytes | None, FolderListing]] = {}

    def where(self, key: str) -> str:
        return f"{self.store.location}/{key}"

    def summary(self) -> Summary:
        return Summary.load(self.store.read(SUMMARY), self.where(SUMMARY))

    def listing(self, folder: str) -> FolderListing:
        return self._parse(folder, self.store.read(f"{folder}/{FILES}"))

    def _parse(self, folder: str, data: bytes | None) -> FolderListing:
        """A record is read afresh for each page, but parsed again only if another publisher has changed it."""
        if folder not in self._parsed or self._parsed[folder][0] != data:
            self._parsed[folder] = data, FolderListing.load(data, self.where(f"{folder}/{FILES}"))
        return self._parsed[folder][1]

    def describe_stored(self, key: str) -> Artifact | None:
        """What a stored file says of itself. None if it cannot be read, or belongs in another folder."""
        label, _, filename = key.split("/")
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, filename)
            with copy.open("wb") as file:
                file.writelines(self.store.stream(key))
            try:
                artifact = describe(copy, label)
            except InputError:
                return None
        if artifact.key != key:
            return None
        content, revision = partial(self.store.stream, key), partial(self.revision, key)
        return replace(artifact, origin=self.where(key), content=content, revision=revision)

    def revision(self, key: str) -> str | None:
        """That of a stored file's source."""
        return read_revision(key.rpartition("/")[2], partial(self.store.open, key))

    def write_metadata(self, artifact: Artifact) -> None:
        if artifact.metadata:
            self.store.update(f"{artifact.key}.metadata", lambda _: artifact.metadata)

    def metadata(self, folder: str, entry: Entry) -> bytes | None:
        """The copy of a wheel's METADATA, which is empty for other files. None if it is lost or damaged."""
        if entry.metadata_sha256 is None:
            return b""
        data = self.store.read(f"{folder}/{entry.filename}.metadata")
        return data if data and hashlib.sha256(data).hexdigest() == entry.metadata_sha256 else None

    def edit(self, folder: str, edit: Callable[[FolderListing], FolderListing]) -> None:
        """Change a folder's record, or start one. `edit` is called again if another publisher comes in between."""

        def change(data: bytes | None) -> bytes | None:
            old = self._parse(folder, data)
            new = edit(old)
            if data and new is old:
                return None
            self._parsed[folder] = new.dump(), new
            return self._parsed[folder][0]

        self.store.update(f"{folder}/{FILES}", change)

    def announce(self, folders: Collection[str]) -> None:
        """Say that these folders are about to change, so that others finish their pages if this process dies."""

        def edit(summary: Summary) -> None:
            summary.pending = sorted({*summary.pending, *folders})

        if folders:
            self._edit_summary(edit)

    def refresh(self, changed: Iterable[str]) -> None:
        """Bring up to date the pages of these folders, of any that others left unfinished, and all those above."""
        folders = with_noarch([*changed, *self.summary().pending])
        if NOARCH in folders and not self.store.exists(f"{NOARCH}/repodata.json"):
            self.edit(NOARCH, lambda listing: listing)
        # A folder is announced before its first upload, and gets pages only once it has a record.
        recorded = [folder for folder in folders if self.store.exists(f"{folder}/{FILES}")]
        for folder in recorded:
            self._write_folder(folder)

        def edit(summary: Summary) -> None:
            summary.url = self.url or summary.url
            rows = summary.folders | {folder: front.rows(self.listing(folder)) for folder in recorded}
            summary.folders = dict(sorted(rows.items()))
            summary.pending = [folder for folder in summary.pending if folder not in recorded]

        self._edit_summary(edit)
        for key, make in pages.label_pages(self.summary()).items():
            self._write_page(key, make, self.summary)
        self._write_page(FRONT, lambda summary: front.front_html(summary, self.listing), self.summary)

    def check_record_is_newest(self, folder: str) -> None:
        """One that was put back from a backup has forgotten yanks and prunes, which only the pages still know."""
        key = pages.main_page(folder)
        serial = pages.serial_of(key, self.store.read(key))  # A publisher writes it after the record.
        if serial > self.listing(folder).serial:
            raise Failure(
                f"{self.where(folder)}/{FILES} is older than its pages; `plan index verify --repair` mends it"
            )

    def _write_folder(self, folder: str) -> None:
        self.check_record_is_newest(folder)
        has_removals = bool(self.listing(folder).removed) or self.store.exists(f"{folder}/{pages.REMOVED}")
        for key, make in pages.folder_pages(folder, has_removals).items():
            self._write_page(key, make, partial(self.listing, folder))

    def _write_page(self, key: str, make: Callable[[Record], bytes], record: Callable[[], Record]) -> None:
        self.store.update(key, lambda _: make(record()))

    def _edit_summary(self, edit: Callable[[Summary], None]) -> None:
        def change(data: bytes | None) -> bytes:
            summary = Summary.load(data, self.where(SUMMARY))
            edit(summary)
            if summary.dump() != data:
                summary.serial += 1
            return summary.dump()

        self.store.update(SUMMARY, change)

    def check_top(self) -> None:
        """Installers are given a label's folder or the channel's, so people take that for the index."""
        top, _, name = self.store.location.rpartition("/")
        projects = self.store.folders("") if re.fullmatch(FOLDER, f"{name}/any") else []
        if any(self.store.exists(f"{project}/{FILES}") for project in projects):
            raise InputError(f"{self.store.location} is one folder of an index; name the whole index, {top}")

    def check_own(self, folders: Collection[str]) -> None:
        """Our records are written before our pages, so a page with no record is somebody else's, or has lost it."""
        self.check_top()
        self.summary()
        guarded = {FRONT: SUMMARY}
        for folder in with_noarch(folders):
            guarded[f"{folder.partition('/')[0]}/index.html"] = SUMMARY
            guarded[pages.main_page(folder)] = f"{folder}/{FILES}"
        problems = [
            f"{self.where(page)} would be overwritten, and there is no {record} to show that plan wrote it; "
            "if that record is lost, `plan index verify --repair` makes it again, "
            "and otherwise publish to an empty folder"
            for page, record in guarded.items()
            if self.store.exists(page) and not self.store.exists(record)
        ]
        if problems:
            raise Failure(*problems)
        for folder in folders:
            self.check_record_is_newest(folder)


def with_noarch(folders: Collection[str]) -> list[str]:
    """conda takes a URL for a channel only if it has the noarch subdir, so that comes first."""
    needed = [NOARCH] if any(map(pages.is_channel, folders)) else []
    return list(dict.fromkeys([*needed, *folders]))
