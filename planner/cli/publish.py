"""`plan publish`."""

from pathlib import Path
from typing import Annotated

import typer

from planner.cli import indexes
from planner.cli.common import DEFAULT_FILE, FileOption, FormatOption, JsonOption, say, warn
from planner.errors import InputError


def publish(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Publish these wheels, conda packages, libtorch zips, or folders of them."),
    ],
    to: Annotated[
        str | None,
        typer.Option(metavar="DEST", help="Write to this folder, s3://BUCKET/PREFIX or index server's upload URL."),
    ] = None,
    url: indexes.UrlOption = None,
    formats: FormatOption = None,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="Put wheels that have no label in this index, such as rocm7.2."),
    ] = None,
    skip_existing: indexes.SkipExistingOption = False,
    skip_audit: Annotated[
        bool, typer.Option("--skip-audit", help="Publish files without auditing them; the index marks them so.")
    ] = False,
    dry_run: indexes.DryRunOption = False,
    as_json: JsonOption = False,
    file: FileOption = DEFAULT_FILE,
) -> None:
    """Audit files and add them to the index.

    A file that matrix.toml plans must be current. --to and --url default to the index that matrix.toml names.
    """
    from planner.index import publishing
    from planner.index.outcomes import PublishOptions
    from planner.matrix.loading import load
    from planner.model.label import Label
    from planner.plan.expansion import make_plan
    from planner.plan.select import Selection

    destination = indexes.destination(to, file, "--to", url)
    if label is not None and not ((parsed := Label.parse(label)) and parsed.index == label):
        raise InputError(f"--label: {label!r} is not a ROCm label; write it like rocm7.2")
    wanted = Selection.parse(None, None, None, None, formats).formats
    plan = make_plan(load(file)) if file.exists() else None
    intake = publishing.Intake(wanted, label, skip_audit, _announce, lambda note: say(f"note: {note}"), plan)
    options = PublishOptions(skip_existing, dry_run, indexes.upload_progress)
    indexes.report(destination, publishing.publish(files, destination, intake, options, warn), dry_run, as_json)


def _announce(path: Path) -> None:
    if path.stat().st_size >= indexes.LONG_UPLOAD:
        say(f"checking {path.name}")
