"""Make a folder's lost or outdated record again, from its files and from what its pages remember."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from planner.errors import Failure
from planner.index import pages
from planner.index.records import FILES, SHA256, TIME, DamagedRecord, FolderListing, Removal, timestamp
from planner.index.static import StaticIndex
from planner.index.upkeep.verifying import is_package, last_serial
from planner.remote.simple import Page, parse_links

_UNREADABLE = (Failure, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class _Memory:
    """What a page says of a file, which the file cannot say of itself."""

    sha256: str
    uploaded: str
    yanked: str | None
    unaudited: bool


def rebuild_record(index: StaticIndex, folder: str) -> None:
    """A damaged record is kept beside the new one. A file that cannot be read is left out."""
    key = f"{folder}/{FILES}"
    old = index.store.read(key)
    serial, earlier = last_serial(index, folder), FolderListing()
    try:
        earlier = FolderListing.load(old, key)
    except DamagedRecord:
        index.store.update(f"{key}.damaged", lambda _: old)
    else:
        if old is not None and earlier.serial >= serial:
            return  # A publisher has written it since the survey.
    memories = _memories(index, folder)
    removed = {name: removal for name, removal in earlier.removed.items() if name not in memories}
    removed |= _removals(index, folder)
    objects = index.store.objects(folder)
    files = {}
    for name in filter(is_package, dict.fromkeys([*memories, *earlier.files, *objects])):
        if name in removed:
            continue
        memory, stored = memories.get(name), objects.get(name)
        entry = earlier.files.get(name)
        if entry and (memory is None or memory.sha256 == entry.sha256):
            # A channel's page knows of a yank, but not its reason.
            is_as_then = memory is None or (memory.yanked == "" and entry.yanked is not None)
            files[name] = replace(entry, yanked=memory.yanked) if memory and not is_as_then else entry
            continue
        artifact = index.describe_stored(f"{folder}/{name}") if stored else None
        if stored and artifact and (memory is None or memory.sha256 == artifact.entry.sha256):
            index.write_metadata(artifact)
            uploaded = memory.uploaded if memory and memory.uploaded else timestamp(stored.modified)
            yanked, unaudited = (memory.yanked, memory.unaudited) if memory else (None, False)
            files[name] = replace(artifact.entry, uploaded=uploaded, yanked=yanked, unaudited=unaudited)
        elif memory:
            removed[name] = Removal(memory.sha256, "lost", memory.yanked, timestamp(), stored.tag if stored else None)
    new = FolderListing(serial + 1, files, removed).dump()  # Mirrors take a lower serial for an older page.
    index.store.update(key, lambda now: new if now == old else None)


def _memories(index: StaticIndex, folder: str) -> dict[str, _Memory]:
    """Each page is asked, since any may be lost too. Where they differ, the one that is written first is the newer."""
    found: dict[str, _Memory] = {}
    for key in pages.folder_pages(folder, has_removals=False):
        page = pages.unpacked(key, index.store.read(key) or b"")
        with suppress(*_UNREADABLE):
            memories = _from_repodata(page) if pages.is_channel(folder) else _from_links(Page(key, page), folder)
            for name, memory in memories.items():
                if re.fullmatch(SHA256, memory.sha256) and re.fullmatch(TIME, memory.uploaded):
                    found.setdefault(name, memory)
    return found


def _from_links(page: Page, folder: str) -> dict[str, _Memory]:
    links = parse_links(page, project=folder.partition("/")[2])
    return {
        link.filename: _Memory(link.sha256 or "", link.uploaded or "", link.yank_reason, link.unaudited)
        for link in links
    }


def _from_repodata(page: bytes) -> dict[str, _Memory]:
    sections = json.loads(page)
    return {
        name: _Memory(record["sha256"], "", "" if section == "rocm_yanked" else None, "rocm_unaudited" in record)
        for section in ("packages", "packages.conda", "rocm_yanked")
        for name, record in sections[section].items()
    }


def _removals(index: StaticIndex, folder: str) -> dict[str, Removal]:
    key = f"{folder}/{pages.REMOVED}"
    with suppress(DamagedRecord):
        return dict(FolderListing.load(index.store.read(key), key).removed)
    return {}
