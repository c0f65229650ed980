"""The pages that installers read, each a pure function of a record."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import zstandard

from planner.index.records import Entry, FolderListing, Summary
from planner.model.locations import CONDA
from planner.templating import environment

REMOVED = "removed.json"
"""The page of the names that were pruned or lost. It outlives the record, and tells readers not to build them again."""
_SERIAL = re.compile(rb'(?:<!--SERIAL |"rocm_serial":|"_last-serial":)(\d{1,18})')
_API = "1.1"


def is_channel(folder: str) -> bool:
    return folder.startswith(f"{CONDA}/")


def main_page(folder: str) -> str:
    """The key of the page that `plan` itself reads to learn what is published."""
    return f"{folder}/repodata.json" if is_channel(folder) else f"{folder}/index.html"


def folder_pages(folder: str, has_removals: bool) -> dict[str, Callable[[FolderListing], bytes]]:
    """What makes each page, by key. The main page is last, so a file counts as published only when all are done."""
    name = folder.partition("/")[2]
    makers: dict[str, Callable[[FolderListing], bytes]] = {f"{folder}/{REMOVED}": _removed} if has_removals else {}
    if is_channel(folder):
        makers[f"{folder}/repodata.json.zst"] = lambda listing: zstandard.compress(_repodata(name, listing))
        makers[main_page(folder)] = partial(_repodata, name)
    else:
        makers[f"{folder}/index.json"] = partial(_project_json, name)
        makers[main_page(folder)] = partial(_project_html, name)
    return makers


def label_pages(summary: Summary) -> dict[str, Callable[[Summary], bytes]]:
    makers: dict[str, Callable[[Summary], bytes]] = {}
    for label in sorted({folder.partition("/")[0] for folder in summary.folders if not is_channel(folder)}):
        makers[f"{label}/index.json"] = partial(_label_json, label)
        makers[f"{label}/index.html"] = partial(_label_html, label)
    return makers


def is_ours(page: bytes) -> bool:
    """Whether a main page or a front page was written by plan. Nothing is lost with an empty one."""
    return not page or bool(_SERIAL.search(page))


def serial_of(key: str, page: bytes | None) -> int:
    """That of the record which the page was made from. 0 if it is lost or damaged."""
    found = _SERIAL.search(unpacked(key, page or b""))
    return int(found[1]) if found else 0


def unpacked(key: str, page: bytes) -> bytes:
    """Empty for a packed page that is damaged."""
    try:
        return zstandard.decompress(page) if key.endswith(".zst") else page
    except zstandard.ZstdError:
        return b""


def says(key: str, page: bytes | None, expected: bytes) -> bool:
    """Whether a stored page is the expected one. Another release of zstd may pack it into other bytes."""
    return page is not None and unpacked(key, page) == unpacked(key, expected)


def link(name: str) -> str:
    """S3 reads a bare `+` as a space. No other character of a published name needs escaping."""
    return name.replace("+", "%2B")


def _project_html(project: str, listing: FolderListing) -> bytes:
    return _html(f"Links for {project}", map(_anchor, listing.files.values()), listing.serial)


def _anchor(entry: Entry) -> str:
    # Not in the template, where a page of 10,000 links would take five times as long.
    anchor = f'<a href="{link(entry.filename)}#sha256={entry.sha256}" data-upload-time="{entry.uploaded}"'
    if entry.requires_python:
        anchor += f' data-requires-python="{escape(entry.requires_python)}"'
    if digest := entry.metadata_sha256:
        anchor += f' data-core-metadata="sha256={digest}" data-dist-info-metadata="sha256={digest}"'
    if entry.fingerprint:
        anchor += f' data-fingerprint="{escape(entry.fingerprint)}"'
    if entry.unaudited:
        anchor += ' data-unaudited=""'
    if entry.yanked is not None:
        anchor += f' data-yanked="{escape(entry.yanked)}"'
    return f"{anchor}>{entry.filename}</a>"


def _project_json(project: str, listing: FolderListing) -> bytes:
    entries = listing.files.values()
    return _json(
        {
            "meta": {"api-version": _API, "_last-serial": listing.serial},
            "name": project,
            "versions": list(dict.fromkeys(entry.version for entry in entries)),
            "files": [_file(entry) for entry in entries],
        }
    )


def _file(entry: Entry) -> dict[str, Any]:
    file = {
        "filename": entry.filename,
        "url": link(entry.filename),
        "hashes": {"sha256": entry.sha256},
        "size": entry.size,
        "upload-time": entry.uploaded,
        "core-metadata": {"sha256": entry.metadata_sha256} if entry.metadata_sha256 else False,
        "yanked": entry.yanked is not None,
    }
    if entry.yanked:  # PEP 691 has the reason in place of `true`.
        file["yanked"] = entry.yanked
    if entry.requires_python:
        file["requires-python"] = entry.requires_python
    if entry.fingerprint:
        file["_fingerprint"] = entry.fingerprint
    if entry.unaudited:
        file["_unaudited"] = True
    return file


def _projects(label: str, summary: Summary) -> list[str]:
    return [folder.partition("/")[2] for folder in summary.folders if folder.startswith(f"{label}/")]


def _label_html(label: str, summary: Summary) -> bytes:
    anchors = (f'<a href="{name}/">{name}</a>' for name in _projects(label, summary))
    return _html(f"Packages for {label}", anchors, None)


def _label_json(label: str, summary: Summary) -> bytes:
    return _json({"meta": {"api-version": _API}, "projects": [{"name": name} for name in _projects(label, summary)]})


def _removed(listing: FolderListing) -> bytes:
    """It has the form of a record with no files. To a reader, a file that is being pruned is pruned."""
    removed = {
        name: replace(removal, state="pruned") if removal.state == "pruning" else removal
        for name, removal in listing.removed.items()
    }
    return FolderListing(listing.serial, {}, removed).dump()


def _repodata(subdir: str, listing: FolderListing) -> bytes:
    """conda withdraws a file by leaving it out. Its record stays under a key of ours, which clients ignore."""
    sections: dict[str, dict[str, Any]] = {"packages": {}, "packages.conda": {}, "rocm_yanked": {}}
    for name, entry in listing.files.items():
        section = "packages.conda" if name.endswith(".conda") else "packages"
        ours = {"rocm_fingerprint": entry.fingerprint, "rocm_unaudited": entry.unaudited}
        extra = {key: value for key, value in ours.items() if value}
        sections[section if entry.yanked is None else "rocm_yanked"][name] = (entry.conda or {}) | extra
    return _json(
        {
            "info": {"subdir": subdir},
            **sections,
            "removed": list(sections["rocm_yanked"]),
            "repodata_version": 1,
            "rocm_serial": listing.serial,
        }
    )


def _html(title: str, anchors: Iterable[str], serial: int | None) -> bytes:
    template = environment().get_template("index/simple.html.j2")
    return template.render(title=title, api=_API, anchors="<br>\n".join(anchors), serial=serial).encode()


def _json(page: dict[str, Any]) -> bytes:
    return json.dumps(page, separators=(",", ":")).encode()
