"""What the commands that work on an index share: naming it, and showing what becomes of files."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli.common import DEFAULT_FILE, print_json, say
from planner.errors import Failure, InputError

if TYPE_CHECKING:
    from planner.index.artifact import Artifact
    from planner.index.destination import Destination
    from planner.index.outcomes import FileVerdict
    from planner.index.stores.storage import Advance
    from planner.plan.select import Selection, Texts

DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
SkipExistingOption = Annotated[
    bool, typer.Option("--skip-existing", help="Skip a rebuild of a published file from the same inputs.")
]
UrlOption = Annotated[str | None, typer.Option("--url", metavar="URL", help="Installers see that index here.")]
_WOULD = {"added": "would add", "repaired": "would repair", "yanked": "would yank"}
LONG_UPLOAD = 32_000_000
"""Bytes from which an upload shows its progress."""


def destination(given: str | None, file: Path | None, option: str, url: str | None = None) -> "Destination":
    """The index that `option` names, or else that of the matrix file."""
    from planner.index.destination import Destination
    from planner.model.locations import check

    if given is not None:
        check(given, option)
    if url is not None:
        if not url.startswith(("http://", "https://", "file:")):
            raise InputError(f"--url: {url!r} is not an address for installers; it starts with https://")
        check(url, "--url")
    matrix = None
    if file and (file.exists() or file != DEFAULT_FILE):
        from planner.matrix.loading import load

        matrix = load(file)
    if found := Destination.choose(given, matrix):
        return replace(found, url=url or found.url)
    raise InputError(f'no index is named; give {option}, or in {file} write [index] with upload = "DEST"')


def filters(package: "Texts", rocm: "Texts", torch: "Texts", python: "Texts", format: "Texts") -> "Selection":
    """An empty filter is refused. It comes from a shell variable that is not set, and would select every file."""
    from planner.plan.select import Selection

    given = {"--package": package, "--rocm": rocm, "--torch": torch, "--python": python, "--format": format}
    if empty := [option for option, texts in given.items() if not all(text.strip() for text in texts or ())]:
        raise InputError(*(f"{option} is empty; give it a value, or leave it out to select all" for option in empty))
    return Selection.parse(package, rocm, torch, python, format)


def report(to: "Destination", verdicts: Iterable["FileVerdict"], dry_run: bool, as_json: bool) -> None:
    """Print what becomes of each file as it happens, and fail if any is refused."""
    from planner.index.outcomes import Avoidable

    say(f"to {to.place}")
    done: list[FileVerdict] = []
    with _remedies():
        try:
            for verdict in verdicts:
                done.append(verdict)
                if not as_json:
                    word = _WOULD.get(verdict.action, verdict.action) if dry_run else verdict.action
                    print(f"{word:9} {verdict.artifact.key}", flush=True)
        finally:  # A server may fail after it has taken some files.
            if as_json:
                files = [{"path": v.artifact.origin, "key": v.artifact.key, "action": v.action} for v in done]
                print_json({"index": to.place, "dry_run": dry_run, "files": files})
        counts = ", ".join(f"{count} {action}" for action, count in Counter(v.action for v in done).items())
        counts = counts or "nothing to do"
        say(f"dry run: {counts}" if dry_run else counts)
        if problems := [verdict.problem for verdict in done if verdict.problem]:
            raise Avoidable(Failure(*problems), *{verdict.remedy for verdict in done if verdict.remedy})


@contextmanager
def _remedies() -> Iterator[None]:
    """Add to an error the flags that get past it."""
    from planner.index.outcomes import Avoidable, Remedy

    advice = {
        Remedy.URL: "if installers see the index at another address, give that as --url or [index] url",
        Remedy.LABEL: "to mirror a dependency that has no label, add --label rocm7.2 or the like",
        Remedy.SKIP_AUDIT: "nothing was published; to publish files in spite of the audit, add --skip-audit",
        Remedy.SKIP_EXISTING: "to keep a published file in place of its rebuild, add --skip-existing",
    }
    try:
        yield
    except Avoidable as error:
        *others, last = error.messages
        error.messages = (*others, "\n".join([last, *(advice[remedy] for remedy in error.remedies)]))
        raise


@contextmanager
def upload_progress(artifact: "Artifact") -> Iterator["Advance"]:
    """A bar on a terminal, and in a log a line every ten seconds."""
    name, size = artifact.entry.filename, artifact.entry.size
    if size < LONG_UPLOAD:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn(), progress.TransferSpeedColumn())
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(name, total=size)
            yield lambda count: bar.advance(task, count)
    else:
        sent, due = 0, 0.0

        def advance(count: int) -> None:
            nonlocal sent, due
            sent += count
            if count and (time.monotonic() >= due or sent == size):
                say(f"uploading {name}: {sent * 100 // size}% of {size / 1e6:,.0f} MB")
                due = time.monotonic() + 10

        yield advance
