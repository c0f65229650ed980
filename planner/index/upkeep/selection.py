"""The published files that names, versions and filters select."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name
from packaging.version import Version

from planner.artifacts.package import parse_version
from planner.errors import Failure, InputError, did_you_mean
from planner.index.pages import is_channel
from planner.index.records import FILES, Entry, rank
from planner.index.static import StaticIndex
from planner.matrix.axis import AxisValue, meets_series
from planner.model.conda import conda_name
from planner.model.files import Format, format_of, parse_name
from planner.model.label import Label
from planner.model.python import Python
from planner.plan.select import Selection
from planner.remote.connections import in_parallel

_PYTHONS = [Python(minor) for minor in range(8, 21)] + [Python(minor, True) for minor in range(13, 21)]
"""These stand for all that an abi3 or a py3 wheel may meet."""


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
    def is_prerelease(self) -> bool:
        version = parse_version(self.entry.version)
        return version is not None and version.is_prerelease

    @cached_property
    def pythons(self) -> frozenset[Python]:
        """Those that can install it."""
        entry = self.entry
        if self.format == "wheel":
            return _pythons("-".join(entry.filename.removesuffix(".whl").split("-")[-3:]), entry.requires_python)
        return frozenset([Python.parse(entry.python)] if entry.python else _PYTHONS)

    def has_version(self, wanted: SpecifierSet) -> bool:
        if self.entry.conda and parse_version(self.entry.version) is None:
            return _conda_has_version(self.entry, wanted)
        spellings = [self.entry.version]
        if self.entry.conda and self.entry.label:  # Its label is in the build string.
            spellings = [f"{self.entry.version}+{label}" for label in (self.entry.label, self.label)]
        return any(wanted.contains(rank(version), prereleases=True) for version in spellings)

    def passes(self, filters: Selection, *, wholly: bool) -> bool:
        """`wholly` leaves out a file that also serves a Python which is not selected."""
        label = self.label
        if filters.packages and self.package not in map(_package, filters.packages):
            return False
        if filters.formats and self.format not in filters.formats:
            return False
        if filters.rocm and not (label and any(value.has_rocm(label.rocm) for value in filters.rocm)):
            return False
        if filters.torch and not any(map(self._has_torch, filters.torch)):
            return False
        if not filters.python:
            return True
        if self.package == "libtorch":  # It serves no Python, so it must be asked for by name.
            return "libtorch" in filters.packages
        selected = [any(value.has_python(python) for value in filters.python) for python in self.pythons]
        return any(selected) and (all(selected) or not wholly)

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


@cache
def _pythons(tags: str, requires_python: str | None) -> frozenset[Python]:
    allowed = SpecifierSet()
    with suppress(InvalidSpecifier):
        allowed = SpecifierSet(requires_python or "")
    return frozenset(each for each in _PYTHONS if each.takes(parse_tag(tags)) and meets_series(allowed, each.version))


def _conda_has_version(entry: Entry, wanted: SpecifierSet) -> bool:
    """For a version that only conda allows, such as 1.1.1w."""
    from rattler import VersionSpec
    from rattler.exceptions import InvalidVersionSpecError

    with suppress(InvalidVersionSpecError):
        return VersionSpec(str(wanted) or "*").matches(entry.order)
    return False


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
    in_parallel(index.check_record_is_newest, folders)
    return [Held(folder, entry) for folder, listing in listings.items() for entry in listing.files.values()]


def by_folder(files: Sequence[Held]) -> dict[str, list[str]]:
    """The names of the files in each folder."""
    names: dict[str, list[str]] = {}
    for file in files:
        names.setdefault(file.folder, []).append(file.entry.filename)
    return names


def select(index: StaticIndex, arguments: Sequence[str], filters: Selection, *, wholly: bool = False) -> list[Held]:
    """The files that pass the filters and that an argument names, or with no argument all that pass.

    An argument is a file's name or path, or a package's name with any versions, as pip takes it. Each argument, and
    each package of the filters, must match something. A command that takes files away selects them `wholly`.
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
    named = [file for file in files if not names or any(name.matches(file) for name in names)]
    return [file for file in named if file.passes(filters, wholly=wholly)]


def select_some(
    index: StaticIndex, arguments: Sequence[str], filters: Selection, *, wholly: bool = False
) -> list[Held]:
    """The same, for a command that has nothing to do without a file."""
    if files := select(index, arguments, filters, wholly=wholly):
        return files
    if shared := wholly and select(index, arguments, filters):
        name = shared[0].entry.filename
        raise InputError(
            f"only files that serve other Pythons too match, such as {name}; leave out --python to take them"
        )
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


def names_exactly(arguments: Sequence[str], file: Held) -> bool:
    """Whether an argument is the file's name, or its package at one version."""
    exact = [argument for argument in arguments if format_of(argument) or re.search(r"==[^*]*$", argument)]
    return any(name.matches(file) for name in _parse_all(exact))


def names_files(argument: str) -> bool:
    """Whether an argument is a file's name or a package with versions, which nobody would call a folder."""
    return _parse(argument) is not None and not is_bare_name(argument)


def _hint(name: _Name, files: list[Held], packages: set[str]) -> str:
    near = [file for file in files if file.package == name.package]
    if not near:
        return did_you_mean(name.package, packages - {name.package}, f"it has nothing of {name.package}")
    if format_of(name.text):
        return did_you_mean(PurePath(name.text).name, (file.entry.filename for file in near), "check the name")
    near.sort(key=lambda file: (not file.entry.conda, file.entry.order), reverse=True)
    versions = list(dict.fromkeys(file.entry.version.partition("+")[0] for file in near))
    return f"the newest versions of {name.package} there are {', '.join(versions[:8])}"
