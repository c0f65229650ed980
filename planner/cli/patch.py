"""`plan patch`"""

from planner.cli import common, running


def patch(name: running.IdArgument, file: common.FileOption = common.DEFAULT_FILE) -> None:
    """Save the edits made in `plan shell` as a patch.

    It adds the patch to matrix.toml, and prints its path. It leaves out what hipify and the build have written.
    """
    from planner.build.edits import build_to_edit
    from planner.build.patching import save_patch

    plan = common.load_plan(file)
    saved = save_patch(plan.matrix, build_to_edit(plan, name), common.say)
    common.say(f"saved your edits to {', '.join(map(str, saved.files))}, and added the patch to {file}")
    print(*saved.paths, sep="\n")
