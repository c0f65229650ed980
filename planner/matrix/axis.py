"""The values of the rocm, torch and python axes. A ValueError says what is wrong and how to mend it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from planner.model.label import Label, is_for_other_device, series
from planner.model.lists import RANGE_SIGNS
from planner.model.python import Python

NIGHTLY = "nightly"
_LEAST_HIP_PATCH = 1000
"""A version with a last number this large, as in 6.0.32830, is HIP's."""


@dataclass(frozen=True)
class AxisValue:
    """One release or series, a range, torch's nightly, or a whole `torch.__version__`."""

    text: str
    version: Version | None = None
    """Without any label."""
    specifier: SpecifierSet | None = None
    python: Python | None = None
    labelled: Version | None = None
    """A torch version with its label, which names one build."""
    is_hip: bool = False
    """Whether a value of `rocm` is HIP's version."""

    def __str__(self) -> str:
        return self.text

    @property
    def is_nightly(self) -> bool:
        return self.text == NIGHTLY

    @cached_property
    def label(self) -> Label | None:
        return Label.of(self.labelled) if self.labelled else None

    def has_rocm(self, rocm: Version) -> bool:
        return series(rocm) == series(self.version) if self.version else self._meets_series(rocm)

    def has_torch(self, torch: Version) -> bool:
        if self.is_nightly:
            return torch.is_devrelease
        if self.version:
            return self.version == (series(torch) if len(self.version.release) == 2 else torch)
        return self.specifier is not None and Version(torch.base_version) in self.specifier

    def has_pair(self, rocm: Version, torch: Version) -> bool:
        """For a torch value, whose label may name a ROCm too."""
        return self.has_torch(torch) and (self.label is None or series(self.label.rocm) == series(rocm))

    def has_python(self, python: Python) -> bool:
        return python == self.python or self._meets_series(python.version)

    def _meets_series(self, version: Version) -> bool:
        return self.specifier is not None and meets_series(self.specifier, version)


def meets_series(specifier: SpecifierSet, version: Version) -> bool:
    """Whether the range has any patch release of this version's series: ">=3.12.3" has Python 3.12."""
    named = [int(patch) for patch in re.findall(r"\d+\.\d+\.(\d+)", str(specifier))]
    patches = {0, *named, *(patch + 1 for patch in named), 99}
    return any(f"{version.major}.{version.minor}.{patch}" in specifier for patch in patches)


def rocm(text: str) -> AxisValue:
    if found := _range(text):
        return found
    # A package's build number or a commit may follow, as in 6.4.3-128 and 6.0.32830-d62f6a171.
    bare = re.sub(r"(\d+\.\d+\.\d+)-[0-9a-f]+$", r"\1", text.strip().lower())
    version = _release(bare, "(?:rocm|hip)(?: version)?:?")
    if version is None or version.local:
        raise ValueError(f'{text!r} is not a ROCm version; write it like "7.2"')
    return AxisValue(str(version), version, is_hip=bare.startswith("hip") or version.micro >= _LEAST_HIP_PATCH)


def torch(text: str) -> AxisValue:
    if text.strip().lower() == NIGHTLY:
        return AxisValue(NIGHTLY)
    if "+" not in text and (found := _range(text)):
        return found
    version = _release(unquote(text), r"(?:(?:py)?torch(?: version)?:?)?(?: ?==)?")
    if version is None:
        raise ValueError(f'{text!r} is not a torch version; write it like "2.13"')
    if is_for_other_device(version):
        raise ValueError(f'{text!r} is not a ROCm build of torch; write "{version.public}"')
    return AxisValue(str(version), Version(version.public), labelled=version if version.local else None)


def python(text: str) -> AxisValue:
    if found := _range(text):
        return found
    try:
        parsed = Python.parse(text)
    except ValueError as error:
        raise ValueError(f'{error}, or as a range like ">=3.11,<3.14"') from None
    return AxisValue(str(parsed), python=parsed)


def _release(text: str, prefix: str) -> Version | None:
    try:
        version = Version(re.sub(rf"^(?:{prefix})?[ _-]?v?|\.[x*]$", "", text.strip().lower()))
    except InvalidVersion:
        return None
    return version if 2 <= len(version.release) <= 3 and not version.epoch else None


def _range(text: str) -> AxisValue | None:
    if not text.strip().startswith(RANGE_SIGNS):
        return None
    clauses = re.sub(r"(?<=[\d*])[\s;]+(?=[<>=!~])", ",", text.strip())
    # People who write <=2.12 mean that series, its patch releases included.
    clauses = re.sub(r"(<=|>)\s*(\d+)\.(\d+)(?![.\d])", _past_series, clauses)
    clauses = re.sub(r"([=!]=\s*\d+\.\d+)(?![.\d])", r"\1.*", clauses)
    try:
        return AxisValue(text.strip(), specifier=SpecifierSet(clauses))
    except InvalidSpecifier:
        raise ValueError(f'{text!r} is not a range; write it like ">=2.11" or ">=2.11,<2.14"') from None


def _past_series(match: re.Match[str]) -> str:
    return f"{'<' if match[1] == '<=' else '>='}{match[2]}.{int(match[3]) + 1}"


def joined(values: Iterable[AxisValue]) -> tuple[AxisValue, ...]:
    """Join the parts of a range that was written as a list, such as [">=3.11", "<3.14", "!=3.12"].

    A list is otherwise a union, so ["<3.11", ">=3.13"] stays two ranges.
    """
    values = list(dict.fromkeys(values))
    exceptions = [value for value in values if _signs(value) == {"!"}]
    bounds = sorted((value for value in values if _signs(value) in ({"<"}, {">"})), key=_place)
    ranges = [value for value in values if value.specifier and value not in (*exceptions, *bounds)]
    while bounds:
        is_pair = [_signs(bound) for bound in bounds[:2]] == [{">"}, {"<"}]
        ranges.append(_all_of([bounds.pop(0), bounds.pop(0)]) if is_pair else bounds.pop(0))
    if exceptions:
        ranges = [_all_of([one, *exceptions]) for one in ranges] or [_all_of(exceptions)]
    return (*(value for value in values if not value.specifier), *ranges)


def _signs(value: AxisValue) -> set[str]:
    return {clause.operator[0] for clause in value.specifier or ()}


def _place(bound: AxisValue) -> tuple[Version, bool]:
    """Where they meet, an upper bound comes before a lower one."""
    return max(Version(clause.version) for clause in bound.specifier or ()), _signs(bound) == {">"}


def _all_of(ranges: list[AxisValue]) -> AxisValue:
    clauses = ",".join(str(one.specifier) for one in ranges)
    return AxisValue(",".join(map(str, ranges)), specifier=SpecifierSet(clauses))
