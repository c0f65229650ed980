"""The published files that names, versions and filters select."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from planner.errors import Failure, InputError, did_you_mean
from planner.index.front import rank
from planner.index.pages import is_channel
from planner.index.records import FILES, Entry
from planner.index.static import StaticIndex
from planner.matrix.axis import AxisValue
from planner.model.conda import conda_name
from planner.model.files import Format, format_of, parse_name
from planner.model.label import Label
from planner.model.python import Python
from planner.plan.select import Selection
from planner.remote.connections import in_parallel


@dataclass(frozen=True)
class Held:
    """A file that an index holds."""

    folder: str
    entry: Entry

    @property
    def key(self) -> str:
        return f"{self.folder}/{self.entry.filename}"

    @property
    def package(self) -> str:
        return _package(self.entry.project)

    @property
    def format(self) -> Format | None:
        return format_of(self.entry.filename)

    @property
    def label(self) -> Label | None:
        """A mirrored dependency has its folder's. torch's own names no torch, though conda's build string does."""
        label = Label.parse(self.entry.label or self.folder.partition("/")[0])
        if label and self.package in ("torch", "libtorch"):
            return Label(label.rocm, None, label.from_source)
        return label

    @property
    def version(self) -> Version:
        """Without the label."""
        return rank(self.entry.version.partition("+")[0])

    def has_version(self, wanted: SpecifierSet) -> bool:
        spellings = [self.entry.version]
        if self.entry.conda and self.entry.label:  # Its label is in the build string.
            spellings = [f"{self.entry.version}+{label}" for label in (self.entry.label, self.label)]
        return any(wanted.contains(rank(version), prereleases=True) for version in spellings)

    def passes(self, filters: Selection) -> bool:
        label, python = self.label, self.entry.python
        if filters.packages and self.package not in map(_package, filters.packages):
            return False
        if filters.formats and self.format not in filters.formats:
            return False
        if filters.rocm and not (label and any(value.has_rocm(label.rocm) for value in filters.rocm)):
            return False
        if filters.torch and not any(map(self._has_torch, filters.torch)):
            return False
        if filters.python and python:
            return any(value.has_python(Python.parse(python)) for value in filters.python)
        # A wheel for no one Python serves them all. libtorch serves none, so it must be asked for by name.
        return not filters.python or self.package != "libtorch" or "libtorch" in filters.packages

    def _has_torch(self, value: AxisValue) -> bool:
        """A label names one torch, so it leaves out another ROCm's, and tells upstream's from a self-built one."""
        label, torch = self.label, self.entry.torch
        if not (label and torch and value.has_pair(label.rocm, Version(torch))):
            return False
        return value.label is None or value.label.from_source == label.from_source

    def as_json(self) -> dict[str, Any]:
        entry, label = self.entry, self.label
        return {
            "key": self.key,
            "filename": entry.filename,
            "package": self.package,
            "format": self.format,
            "version": entry.version,
            "build_number": entry.build_number,
            "rocm": str(label.rocm) if label else None,
            "torch": entry.torch,
            "python": entry.python,
            "gpus": entry.gpus,
            "fingerprint": entry.fingerprint,
            "unaudited": entry.unaudited,
            "size": entry.size,
            "sha256": entry.sha256,
            "uploaded": entry.uploaded,
            "yanked": entry.yanked is not None,
            "yank_reason": entry.yanked,
        }


@dataclass(frozen=True)
class _Name:
    text: str
    package: str
    matches: Callable[[Held], bool]


def folders_of(index: StaticIndex) -> list[str]:
    summary = index.summary()
    if folders := sorted({*summary.folders, *summary.pending}):
        return folders
    index.check_top()
    raise InputError(
        f"{index.store.location} holds no index that plan published; check the place, or run `plan publish`; "
        "if its summary.json is lost, `plan index verify --repair` makes it again"
    )


def holdings(index: StaticIndex, folders: Sequence[str]) -> list[Held]:
    """A folder that has lost its record must not pass for empty: a prune would then delete what its files need."""
    recorded = index.summary().folders
    listings = dict(zip(folders, in_parallel(index.listing, folders), strict=True))
    empty = [f"{folder}/{FILES}" for folder in folders if folder in recorded and not listings[folder].files]
    if lost := [key for key in empty if not index.store.exists(key)]:
        raise Failure(*(f"{index.where(key)} is lost; let `plan index verify` make it again" for key in lost))
    return [Held(folder, entry) for folder, listing in listings.items() for entry in listing.files.values()]


def by_folder(files: Sequence[Held]) -> dict[str, list[str]]:
    """The names of the files in each folder."""
    names: dict[str, list[str]] = {}
    for file in files:
        names.setdefault(file.folder, []).append(file.entry.filename)
    return names


def select(index: StaticIndex, arguments: Sequence[str], filters: Selection) -> list[Held]:
    """The files that pass the filters and that an argument names, or with no argument all that pass.

    An argument is a file's name or path, or a package's name with any versions, as pip takes it. Each argument, and
    each package of the filters, must match something.
    """
    names, packages = _parse_all(arguments), _parse_all(filters.packages)
    wanted = {name.package for name in (*names, *packages)}
    folders = folders_of(index)
    projects = {folder: folder.partition("/")[2] for folder in folders if not is_channel(folder)}
    others = {folder for folder, project in projects.items() if wanted and project not in wanted}
    files = holdings(index, [folder for folder in folders if folder not in others])
    known = {*projects.values(), *(file.package for file in files)}
    problems = [
        f"{name.text}: matches no file in {index.store.location}; {_hint(name, files, known)}"
        for name in (*names, *packages)
        if not any(map(name.matches, files))
    ]
    if problems:
        raise InputError(*problems)
    return [file for file in files if file.passes(filters) and (not names or any(n.matches(file) for n in names))]


def select_some(index: StaticIndex, arguments: Sequence[str], filters: Selection) -> list[Held]:
    """The same, for a command that has nothing to do without a file."""
    if files := select(index, arguments, filters):
        return files
    raise InputError(f"no file in {index.store.location} matches the selection; `plan index list` shows what it holds")


def _package(project: str) -> str:
    return "torch" if project == conda_name("torch") else canonicalize_name(project)


def _parse_all(arguments: Sequence[str]) -> list[_Name]:
    names = {argument: _parse(argument) for argument in arguments}
    if bad := [argument for argument, name in names.items() if name is None]:
        advice = "is neither a file's name nor a package with versions, such as 'saxpy<1.2'"
        raise InputError(*(f"{argument!r} {advice}" for argument in bad))
    return [name for name in names.values() if name]


def _parse(argument: str) -> _Name | None:
    filename = PurePath(argument).name
    if format_of(filename):
        parsed = parse_name(filename)
        project = parsed[0] if parsed else filename.rsplit("-", 2)[0]
        return _Name(argument, _package(project), lambda file: file.entry.filename == filename)
    try:
        requirement = Requirement(argument)
    except InvalidRequirement:
        return None
    if requirement.url or requirement.marker:
        return None
    package, versions = _package(requirement.name), requirement.specifier
    return _Name(argument, package, lambda file: file.package == package and file.has_version(versions))


def is_bare_name(argument: str) -> bool:
    """Whether an argument stands for every version of a package."""
    return bool(re.fullmatch(r"[\w.-]+", argument.strip())) and not format_of(argument)


def names_files(argument: str) -> bool:
    """Whether an argument is a file's name or a package with versions, which nobody would call a folder."""
    return _parse(argument) is not None and not is_bare_name(argument)


def _hint(name: _Name, files: list[Held], packages: set[str]) -> str:
    near = [file for file in files if file.package == name.package]
    if not near:
        return did_you_mean(name.package, packages - {name.package}, f"it has nothing of {name.package}")
    if format_of(name.text):
        return did_you_mean(PurePath(name.text).name, (file.entry.filename for file in near), "check the name")
    versions = sorted({file.version for file in near}, reverse=True)
    return f"the newest versions of {name.package} there are {', '.join(map(str, versions[:8]))}"
