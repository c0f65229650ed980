"""`plan matrix`"""

from typing import Annotated

import typer

from planner.cli import common
from planner.errors import InputError


def matrix(
    file: common.FileOption = common.DEFAULT_FILE,
    missing: Annotated[bool, typer.Option("--missing", help="Leave out what the live index has.")] = False,
    to_publish: Annotated[
        bool, typer.Option("--to-publish", help="With --missing, fail if a changed source needs a name that is taken.")
    ] = False,
    sample: common.SampleOption = False,
    stage: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this stage; each needs only earlier ones.")
    ] = None,
    shard: Annotated[int | None, typer.Option(min=1, metavar="K", help="Only the Kth 256 jobs.")] = None,
    outputs: Annotated[
        bool, typer.Option("--outputs", help="Print name=matrix for each job of the rendered workflow.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    package: common.PackageOption = None,
    rocm: common.RocmOption = None,
    torch: common.TorchOption = None,
    python: common.PythonOption = None,
    format: common.FormatOption = None,
) -> None:
    """Print the jobs for GitHub Actions. They include all that they need, as {"include": [...]}."""
    from planner.index.missing import find_published
    from planner.plan import ci
    from planner.plan.select import with_needs

    if outputs and (stage or shard):
        raise InputError("--outputs prints every stage and shard; take out --stage and --shard")
    plan = common.load_plan(file, package, rocm, torch, python, format)
    selected = ci.sample(plan.builds) if sample else plan.builds
    published = find_published(plan.matrix, with_needs(selected), common.warn, to_publish=to_publish) if missing else {}
    builds = ci.to_build(selected, published)
    if outputs:
        emulate = plan.matrix.tables.ci.emulate != "off"
        for warning in ci.unrun_tests(builds, emulate=emulate):
            common.say(f"::warning::{warning}")  # GitHub shows it on the run's own page.
        print(ci.as_outputs(ci.groups(builds, emulate=emulate)), end="")
        return
    entries = ci.build_entries(builds, stage)
    shards = ci.shards(entries)
    if shard is None and len(shards) > 1:
        fix = f"use --shard 1 to {len(shards)}"
        raise InputError(f"{len(entries):,} jobs are over GitHub's limit of {ci.SHARD_SIZE}; {fix}")
    print(ci.as_matrix(shards.get(shard or 1, [])))
