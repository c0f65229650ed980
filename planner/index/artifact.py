"""A file on its way into an index: its place there, and its entry in that folder's record."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from planner.artifacts.archive import Archive
from planner.artifacts.package import (
    CondaPackage,
    WheelPackage,
    parse_version,
    read_package,
    read_revision,
    whole_record,
)
from planner.errors import InputError
from planner.index.records import SUBDIR, Entry
from planner.index.stores.storage import read_pieces
from planner.model.files import format_of, parse_name
from planner.model.label import Label
from planner.model.locations import CONDA, FILE_NAME
from planner.model.python import Python
from planner.model.record import BuildRecord
from planner.model.secrets import without_credentials


class Unlabelled(InputError):
    """Nothing says which ROCm's index a file belongs in."""


@dataclass(frozen=True)
class Artifact:
    origin: str
    """Its path, or its place in another index."""
    content: Callable[[], Iterable[bytes]]
    folder: str
    """Its place in an index: `<label>/<project>` or `conda/<subdir>`."""
    entry: Entry
    metadata: bytes = b""
    """A wheel's METADATA."""
    revision: Callable[[], str | None] = lambda: None
    """Reads that of its source."""
    objection: str | None = None
    """Why the index may take it only in place of a lost copy of itself."""

    @property
    def key(self) -> str:
        return f"{self.folder}/{self.entry.filename}"

    @property
    def label(self) -> str:
        return self.folder.partition("/")[0]


def describe(path: Path, label: str | None = None) -> Artifact:
    """Read a file's metadata and hash it. `label` places a file whose own version names no ROCm."""
    if not FILE_NAME.fullmatch(path.name):
        raise InputError(f"{path}: a published name has at most 240 letters, digits and '._+!-'; restore its own name")
    package = read_package(path)
    if isinstance(package, CondaPackage):
        folder, entry = _by_index_json(package)
    else:
        folder, entry = _by_name(path, label)
    metadata = b""
    if isinstance(package, WheelPackage):
        entry, metadata = _with_metadata(entry, package), package.metadata
    with path.open("rb") as file:
        record = whole_record(package, Archive(path, file))
    if record:
        entry = _with_record(entry, record)
    revision = partial(read_revision, path.name, lambda: path.open("rb"))
    return Artifact(str(path), partial(read_pieces, path), folder, entry, metadata, revision)


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _by_name(path: Path, fallback: str | None) -> tuple[str, Entry]:
    """The folder and the entry of a wheel or a zip. Installers go by its name."""
    if not (parsed := parse_name(path.name)):
        is_wheel = format_of(path.name) == "wheel"
        example = "NAME-1.0+rocm7.2-cp312-cp312-linux_x86_64.whl" if is_wheel else "libtorch-2.13.0+rocm7.2.zip"
        raise InputError(f"{path}: the name gives no project and version; it should be like {example}")
    project, version = parsed
    entry = Entry(path.name, project, str(version), _digest(path, "sha256"), path.stat().st_size)
    if label := Label.of(version):
        torch = version.public if project in ("torch", "libtorch") else label.torch
        return f"{label.index}/{project}", replace(entry, label=str(label), torch=str(torch) if torch else None)
    problem = f"{path}: version {version} has no ROCm label to choose its index by"
    if version.local:
        raise InputError(f"{problem}; it is not a ROCm build")
    if not fallback:
        raise Unlabelled(problem)
    return f"{fallback}/{project}", entry


def _with_metadata(entry: Entry, wheel: WheelPackage) -> Entry:
    if wheel.name != entry.project or parse_version(wheel.version) != Version(entry.version):
        raise InputError(
            f"{wheel.path}: its METADATA says {wheel.name} {wheel.version}, so pip would refuse it; "
            "renaming a wheel does not label it, build it with that version"
        )
    _, _, build, tags = parse_wheel_filename(entry.filename)
    abis = sorted(tag.abi for tag in tags if re.fullmatch(r"cp3\d{1,2}t?", tag.abi))
    if wheel.torch_pin and wheel.torch_pin.local:
        entry = replace(entry, torch=entry.torch or wheel.torch_pin.public, torch_version=str(wheel.torch_pin))
    return replace(
        entry,
        metadata_sha256=hashlib.sha256(wheel.metadata).hexdigest(),
        requires_python=wheel.requires_python,
        build_number=build[0] if build else 0,
        python=str(Python.parse(abis[0])) if abis else None,
    )


def _with_record(entry: Entry, record: BuildRecord) -> Entry:
    return replace(
        entry,
        fingerprint=record.fingerprint or None,
        gpus=list(record.gpus),
        torch_index=without_credentials(record.torch_index_url) if record.torch_index_url else None,
        build_number=entry.build_number or record.build_number,
        porting=record.porting,
    )


def _by_index_json(package: CondaPackage) -> tuple[str, Entry]:
    path = package.path
    if path.name not in (f"{package.stem}.conda", f"{package.stem}.tar.bz2"):
        raise InputError(f"{path}: its info/index.json says that it is {package.stem}; restore that name")
    record = _repodata_record(package)
    if not re.fullmatch(SUBDIR, record["subdir"]):
        raise InputError(f"{path}: {record['subdir']!r} is not a conda subdir; build it again")
    entry = Entry(path.name, package.name, package.version, record["sha256"], record["size"])
    entry = replace(entry, build_number=record["build_number"], conda=record)
    if build := package.build:
        torch, python = build.label.torch, build.python
        entry = replace(
            entry, label=str(build.label), torch=str(torch) if torch else None, python=str(python) if python else None
        )
    return f"{CONDA}/{record['subdir']}", entry


def _repodata_record(package: CondaPackage) -> dict[str, Any]:
    from rattler import PackageRecord

    path = package.path
    size, sha256, md5 = path.stat().st_size, _digest(path, "sha256"), _digest(path, "md5")
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index.json")
        index.write_text(json.dumps(package.index))
        try:
            return dict(json.loads(PackageRecord.from_index_json(index, size, sha256, md5).to_json()))
        except Exception as error:  # Rattler's exceptions have no common base.
            raise InputError(f"{path}: its info/index.json cannot be read ({error}); build it again") from None
