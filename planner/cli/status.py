"""`plan status`"""

from typing import Annotated

import typer

from planner.cli import common
from planner.errors import Failure
from planner.model.wording import counted

_WORDS = {"built": "built", "published": "published", "yanked": "**yanked**", "absent": "**ABSENT**"}
_REMEDIES = {
    "built": "delete it from wheelhouse/, and build it again",
    "published": "raise `build-number`, publish it again, and yank this file",
}


def status(
    file: common.FileOption = common.DEFAULT_FILE,
    index: Annotated[bool, typer.Option("--index", help="Count what the live index has, too.")] = False,
    sample: common.SampleOption = False,
    package: common.PackageOption = None,
    rocm: common.RocmOption = None,
    torch: common.TorchOption = None,
    python: common.PythonOption = None,
    format: common.FormatOption = None,
) -> None:
    """Print a Markdown grid of what is built. Exits 1 if a planned file is absent."""
    from dataclasses import replace

    from planner.build.status import of_earlier_port, states
    from planner.index.missing import find_published
    from planner.model.record import EARLIER_PORT
    from planner.plan import ci
    from planner.plan.grid import grids

    plan = common.load_plan(file, package, rocm, torch, python, format)
    if sample:
        plan = replace(plan, builds=tuple(ci.sample(plan.builds)), skipped=())
    published = find_published(plan.matrix, plan.builds, common.warn, any_version=True) if index else {}
    for listed in published.values():
        if listed.yanked:
            common.warn(f"{listed.filename} is yanked; raise `build-number` to build it again")
    found = states(plan, published)
    for name, state in of_earlier_port(plan, published).items():
        common.warn(f"{name}: {EARLIER_PORT}; {_REMEDIES[state]}")

    for grid in grids(plan, lambda build: f"{build.format}: {_WORDS[found[build]]}"):
        print(f"### {grid.package}\n")
        for line in [grid.lines[0], ["---"] * len(grid.lines[0]), *grid.lines[1:]]:
            print(f"| {' | '.join(line)} |")
        print("".join(f"\n{number}. {_plain(note)}" for number, note in enumerate(grid.notes, 1)) + "\n")
    if absent := list(found.values()).count("absent"):
        planned = counted(len(found), "planned file")
        raise Failure(f"absent, out of date or faulty: {absent:,} of {planned}; `plan build` makes them")


def _plain(text: str) -> str:
    """A skip's reason holds the user's words, which must not become Markdown or HTML."""
    return "".join(f"&#{ord(letter)};" if letter in "&<>[]*_\\|~`!\n\r" else letter for letter in text)
