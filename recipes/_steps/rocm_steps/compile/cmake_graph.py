"""What the build files that CMake has written say of a build's objects."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, NamedTuple

_STATEMENT = re.compile(r"(?m)^build ((?:[^$:\n]|\$.)+): (\S+)(.*)((?:\n  .*)*)")
_PATH = re.compile(r"(?:[^$ ]|\$.)+")


class Edge(NamedTuple):
    """One `build` statement."""

    outputs: list[str]
    rule: str
    inputs: list[str]
    after: list[str]
    """Its order-only inputs."""
    variables: str
    rule_start: int
    """Where the rule's name stands in the file."""

    @property
    def is_object(self) -> bool:
        """FindHIP makes its objects by custom commands."""
        return self.rule != "phony" and self.outputs[0].endswith(".o")


class NinjaGraph:
    def __init__(self, build: Path) -> None:
        self.text = os.fsdecode((build / "build.ninja").read_bytes())
        self._makers: dict[str, Edge] = {}
        for statement in _STATEMENT.finditer(self.text):
            inputs, _, after = statement[3].partition(" || ")
            paths = _paths(statement[1]), _paths(inputs), _paths(after)
            edge = Edge(paths[0], statement[2], paths[1], paths[2], statement[4], statement.start(2))
            self._makers.update(dict.fromkeys(edge.outputs, edge))

    def needed_for(self, targets: Iterable[str], *, in_order: bool = True) -> list[Edge]:
        """The statements that make these and all their inputs; with `in_order`, the order-only ones too."""
        found: dict[int, Edge] = {}
        names = list(targets)
        for name in names:
            edge = self._makers.get(name)
            if edge and edge.rule_start not in found:
                found[edge.rule_start] = edge
                names += [*edge.inputs, *(edge.after if in_order else [])]
        return [found[start] for start in sorted(found)]


def _paths(text: str) -> list[str]:
    return [re.sub(r"\$([ :$])", r"\1", path) for path in _PATH.findall(text) if path != "|"]


def build_folder(inside: Path) -> Path | None:
    return next((folder for folder in (inside, *inside.parents) if (folder / "CMakeCache.txt").is_file()), None)


def missing_objects(build: Path) -> int:
    """How many a build has yet to compile, if it goes on from an earlier one."""
    if (build / "build.ninja").is_file():
        objects = [build / edge.outputs[0] for edge in NinjaGraph(build).needed_for(["all"]) if edge.is_object]
    else:
        lists = build.glob("**/CMakeFiles/*.dir/cmake_clean.cmake")
        objects = [file.parents[2] / os.fsdecode(name) for file in lists for name in _cleaned(file)]
    return sum(not path.exists() for path in objects)


def _cleaned(script: Path) -> list[bytes]:
    return re.findall(rb'"(.*\.o)"', script.read_bytes())
