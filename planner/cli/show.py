"""`plan show`"""

from typing import TYPE_CHECKING

from planner.cli import common
from planner.model.wording import counted

if TYPE_CHECKING:
    from planner.plan.model import Plan


def show(
    file: common.FileOption = common.DEFAULT_FILE,
    as_json: common.JsonOption = False,
    package: common.PackageOption = None,
    rocm: common.RocmOption = None,
    torch: common.TorchOption = None,
    python: common.PythonOption = None,
    format: common.FormatOption = None,
) -> None:
    """Show a grid of the builds, the reason for each skip, and what each compile of PyTorch will cost."""
    from dataclasses import asdict

    from planner.plan.cost import estimates

    plan = common.load_plan(file, package, rocm, torch, python, format, skips_suffice=True)
    if as_json:
        common.print_json(
            {
                "builds": [build.as_json() for build in plan.builds],
                "skipped": [skip.as_json() for skip in plan.skipped],
                "estimates": [asdict(estimate) for estimate in estimates(plan.builds)],
                "warnings": list(plan.warnings),
            }
        )
    else:
        _print_grid(plan)
        for estimate in estimates(plan.builds):
            print(estimate)


def _print_grid(plan: "Plan") -> None:
    from planner.plan.grid import grids

    for grid in grids(plan, lambda build: build.format):
        widths = [max(map(len, column)) for column in zip(*grid.lines, strict=True)]
        print(grid.package)
        for line in grid.lines:
            print("  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
        if grid.presets:
            print(f"  tables of its preset: {'; '.join(grid.presets)}")
        for number, note in enumerate(grid.notes, 1):
            print(f"  [{number}] {note}".replace("\n", "\n      "))
        print()
    print(f"{counted(len(plan.builds), 'build')}, {len(plan.skipped)} skipped")
