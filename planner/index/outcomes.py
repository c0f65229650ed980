"""What becomes of each file in a publish, and the one rule for a name that is taken."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from planner.errors import InputError, PlanError
from planner.index.artifact import Artifact
from planner.index.records import Entry
from planner.index.stores.storage import Advance
from planner.model.conda import conda_name

Action = Literal["added", "repaired", "yanked", "unchanged", "skipped", "refused", "withheld"]
Progress = Callable[[Artifact], AbstractContextManager[Advance]]


class Remedy(Enum):
    """What the caller can ask for to get past a refusal."""

    URL = auto()
    LABEL = auto()
    SKIP_AUDIT = auto()
    SKIP_EXISTING = auto()


class Avoidable(PlanError):
    """An error with its remedies, which the command line knows the flags for."""

    def __init__(self, error: PlanError, *remedies: Remedy) -> None:
        super().__init__(*error.messages)
        self.exit_code, self.remedies = error.exit_code, remedies


@dataclass(frozen=True)
class FileVerdict:
    artifact: Artifact
    action: Action
    problem: str | None = None
    remedy: Remedy | None = None


@dataclass(frozen=True)
class PublishOptions:
    skip_existing: bool = False
    dry_run: bool = False
    progress: Progress = lambda artifact: nullcontext(lambda size: None)


def as_new(artifact: Artifact) -> FileVerdict:
    """Judge a file whose name is free."""
    return FileVerdict(artifact, "refused" if artifact.objection else "added", artifact.objection)


def against(
    artifact: Artifact,
    sha256: str,
    fingerprint: str | None,
    revision: Callable[[], str | None],
    options: PublishOptions,
) -> FileVerdict:
    """Judge a file whose name is published with this hash and fingerprint, from this revision of its source."""
    own = artifact.entry.fingerprint
    if artifact.objection:
        return FileVerdict(artifact, "refused", artifact.objection)
    if sha256 == artifact.entry.sha256:
        return FileVerdict(artifact, "unchanged")
    remedy = None
    if not (own and fingerprint):
        how = "other bytes"
    elif own != fingerprint:
        how = f"other GPUs, patches or flags (fingerprint {fingerprint}, and this has {own})"
    elif artifact.revision() and revision() not in (None, artifact.revision()):
        how = "another revision of its source"
    elif options.skip_existing:
        return FileVerdict(artifact, "skipped")
    else:
        how, remedy = "other bytes built from the same inputs", Remedy.SKIP_EXISTING
    fix = rebuild_advice(artifact.entry)
    problem = f"{artifact.origin}: this name is already published with {how}, and a published file never changes; {fix}"
    return FileVerdict(artifact, "refused", problem, remedy)


def rebuild_advice(entry: Entry) -> str:
    # A conda `pytorch` may be a repack, which has no table of its own.
    table = "" if entry.project == conda_name("torch") else f" under [packages.{entry.project}]"
    return f"raise the version, or raise `build-number`{table} in matrix.toml, and build again"


def before_writing(outcomes: list[FileVerdict], options: PublishOptions) -> list[FileVerdict] | None:
    """The final outcomes, if nothing may be written: one refusal withholds every new file."""
    if any(outcome.action == "refused" for outcome in outcomes):
        writing = ("added", "repaired", "yanked")
        return [FileVerdict(each.artifact, "withheld") if each.action in writing else each for each in outcomes]
    return outcomes if options.dry_run else None


def distinct(artifacts: Sequence[Artifact]) -> list[Artifact]:
    """Count copies of a file once, and refuse different files of one name."""
    first: dict[str, Artifact] = {}
    problems = [
        f"{other.origin} and {artifact.origin} have one name but other bytes; publish one, or raise `build-number`"
        for artifact in artifacts
        if (other := first.setdefault(artifact.key, artifact)).entry.sha256 != artifact.entry.sha256
    ]
    if problems:
        raise InputError(*problems)
    return list(first.values())
