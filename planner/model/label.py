"""The label that names the ROCm and the torch of a version."""

import re
from dataclasses import dataclass
from typing import Self

from packaging.version import Version


@dataclass(frozen=True)
class Label:
    """The local part of a version: `rocm7.2`, `rocm7.2.src` or `rocm7.2.torch2.13.0[.src]`."""

    rocm: Version
    torch: Version | None = None
    from_source: bool = False

    @classmethod
    def of(cls, version: Version) -> Self | None:
        return cls.parse(version.local or "")

    @classmethod
    def parse(cls, local: str) -> Self | None:
        """Read ours, upstream's and AMD's labels (`rocm7.2.4.lw.git3d3aa833`); None if it names no ROCm."""
        rocm = re.match(r"rocm(\d+(?:\.\d+){1,2})", local)
        if not rocm:
            return None
        torch = re.search(r"\.torch(\d+(?:\.\d+)+(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?)", local)
        return cls(Version(rocm[1]), Version(torch[1]) if torch else None, local.endswith(".src"))

    def __str__(self) -> str:
        parts = [self.index]
        if self.torch:
            parts.append(f"torch{self.torch}")
        if self.from_source:
            parts.append("src")
        return ".".join(parts)

    @property
    def index(self) -> str:
        """The folder of the index that holds files with this label."""
        return f"rocm{self.rocm}"


def is_for_other_device(version: Version) -> bool:
    """Whether its label is that of a build for CUDA, for Intel's GPUs or for the CPU."""
    return bool(re.match(r"cu\d|cpu|xpu", version.local or ""))


def series(version: Version) -> Version:
    """The major and minor part: 6.2.4 is in the series 6.2."""
    return Version(f"{version.major}.{version.minor}")
