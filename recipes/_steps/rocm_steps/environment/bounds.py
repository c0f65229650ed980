"""A package's own limits on torch and on what it `needs`, which give way to the versions that it is built against."""

from __future__ import annotations

import json
import sys
from importlib.metadata import version
from typing import Iterable

from ..problems import Problem, enforce
from ..process import output
from ..row import RowFile
from .requirement import name_of

# Every builder has `packaging` among its tools.
_UNMET = """import json, sys; from packaging.requirements import Requirement
pairs = [(Requirement(line), version) for line, version in json.loads(sys.argv[1])]
unmet = [one for one, version in pairs if not one.specifier.contains(version, prereleases=True)]
print(json.dumps([f"{one.name}{one.specifier}" for one in unmet if not one.marker or one.marker.evaluate()]))"""


def pins(row: RowFile) -> dict[str, str]:
    """For each package that the row is built against, the requirement that admits only that build of it."""
    needs = {need: f"{need}=={version(need)}" for need in row.needs}
    return {"torch": row.torch_requirement, **needs} if row.kind.is_extension else needs


def overridden(row: RowFile, lines: Iterable[str]) -> list[str]:
    """Warn of those of these requirements that the pins do not meet, and give them."""
    pinned = pins(row)
    asked = [(line, pinned[name_of(line)].partition("==")[2]) for line in lines if name_of(line) in pinned]
    unmet: list[str] = json.loads(output(sys.executable, "-I", "-c", _UNMET, json.dumps(asked))) if asked else []
    fix = f"test the result, or narrow [packages.{row.package}] to the versions that its authors support"
    enforce(
        Problem("bound-overridden", f"{row.package} asks for {line}, and gets {pinned[name_of(line)]}", fix, False)
        for line in unmet
    )
    return unmet
