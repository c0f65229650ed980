"""`plan doctor`"""

import shlex
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli.common import JsonOption, print_json
from planner.errors import InputError

if TYPE_CHECKING:
    from planner.doctor.diagnosis import Diagnosis, Finding

_UNPACKERS = {b"\x1f\x8b": "zcat", b"PK\x03\x04": "unzip -p", b"\x28\xb5\x2f\xfd": "zstdcat", b"\xfd7zXZ": "xzcat"}


def doctor(
    log: Annotated[
        Path | None,
        typer.Argument(metavar="[LOG]", readable=False, help="A log of a build, install or run; - for standard input."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check this machine, or explain a log. It exits with 1 if it finds a known failure."""
    findings = _check_machine(as_json) if log is None else _explain_log(log, as_json)
    if any(finding.fatal for finding in findings):
        raise typer.Exit(1)


def _check_machine(as_json: bool) -> "list[Finding]":
    from planner.doctor.environment import check_environment

    checkup = check_environment()
    if as_json:
        print_json({"findings": [asdict(finding) for finding in checkup.findings], "environment": checkup.seen})
    else:
        table = "\n".join(f"{name:8}{value}" for name, value in checkup.seen.items())
        paragraphs = [describe(finding) for finding in checkup.findings] or ["No problem found."]
        print(table, *paragraphs, sep="\n\n")
    return checkup.findings


def _explain_log(log: Path, as_json: bool) -> "list[Finding]":
    diagnosis = _diagnose(log)
    findings, error = diagnosis.findings, diagnosis.first_error
    if as_json:
        print_json(asdict(diagnosis))
        return findings
    paragraphs = [describe(finding) for finding in findings] or ["No known failure found in this log."]
    if diagnosis.doubt:
        paragraphs.insert(0, diagnosis.doubt)
    if error and all(finding.line_number != error.line_number for finding in findings):
        paragraphs.append(f"The first error is on line {error.line_number}:\n{textwrap.indent(error.text, '  ')}")
    print(*paragraphs, sep="\n\n")
    return findings


def describe(finding: "Finding") -> str:
    """In the form of the build steps' own messages, so that doctor can read its own output in a CI log."""
    text = f"{'error' if finding.fatal else 'warning'} [{finding.id}]: {finding.cause}\n"
    if finding.line and not finding.line.startswith(f"error [{finding.id}]"):
        text += f"  line {finding.line_number}: {finding.line}\n"
    return f"{text}  fix: {finding.fix}"


def _diagnose(log: Path) -> "Diagnosis":
    from planner.doctor.diagnosis import diagnose

    if str(log) == "-":
        return diagnose(sys.stdin.buffer)
    try:
        with log.open("rb") as stream:
            for magic, command in _UNPACKERS.items():
                if stream.peek().startswith(magic):
                    raise InputError(f"{log} is compressed; run `{command} {shlex.quote(str(log))} | plan doctor -`")
            return diagnose(stream)
    except OSError as error:
        raise InputError(f"{log}: {error.strerror}; give a log file, or - for standard input") from None
