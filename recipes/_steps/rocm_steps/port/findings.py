"""Something in a source that stands between it and ROCm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

_PLACES_SHOWN = 5


@dataclass(frozen=True)
class PortFinding:
    id: str
    file: str
    line: int
    handled: bool
    """Whether the port deals with it. If not, it fails the build, unless the package accepts its id."""
    message: str
    certain: bool = True
    """False where only the compile can tell whether the code is built, as under an `#if` or in an unused function."""
    accepted: bool = False
    """Whether the package's `accept` lists its id."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def summaries(findings: Iterable[PortFinding]) -> dict[str, str]:
    """One sentence for each kind, with its first few places."""
    kinds: dict[str, list[PortFinding]] = {}
    for finding in findings:
        kinds.setdefault(finding.id, []).append(finding)
    sentences = {}
    for kind, found in kinds.items():
        first, *others = dict.fromkeys(finding.place for finding in found)
        if len(others) >= _PLACES_SHOWN:
            others[_PLACES_SHOWN - 1 :] = [f"and {len(others) - _PLACES_SHOWN + 1} more"]
        sentences[kind] = f"{first}: {found[0].message}" + (f" (also {', '.join(others)})" if others else "")
    return sentences
