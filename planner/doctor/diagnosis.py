"""Turn a log into findings, likeliest first."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import BinaryIO

from planner.doctor import rulebook
from planner.doctor.first_error import ErrorFinder, Excerpt
from planner.doctor.log import Block, blocks, flatten, one_line

CLOSE_CALL = 10  # two readings of one line are both reported if their weights are this close
SURE = 60  # a lighter sign has other readings, which no rule may know
FIRST_ERROR_BONUS = 10  # later errors tend to follow from the first
MAX_STEP_ERRORS = 50
MAX_NAMES = 12

# What planner.steps prints. It already knows its cause, so the rules are kept away from its wording.
_STEP_MESSAGE = re.compile(
    rb"\n[ \t]*+(?P<level>error|warning) \[(?P<id>[a-z][a-z0-9-]*)\]: "
    rb"(?P<cause>.*(?:\n(?! *(?:error|warning) \[).*){0,20}?)"
    rb"\n[ \t]*fix: (?P<fix>.*)"
)


@dataclass(frozen=True)
class Finding:
    id: str
    cause: str
    fix: str
    line: str = ""
    line_number: int | None = None
    fatal: bool = True


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    """The known failures that the log shows, likeliest first."""
    first_error: Excerpt | None
    """None if no line looks like an error."""
    doubt: str | None
    """A sentence for the user, if the log does not settle the first finding."""


@dataclass
class _Evidence:
    """What is kept of a log: where each pattern first and last matched, and the errors of our own steps."""

    rules: rulebook.Rulebook
    first: dict[str, tuple[int, str]] = field(default_factory=dict)
    last: dict[str, tuple[int, int]] = field(default_factory=dict)
    step_errors: dict[tuple[str, str], Finding] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)

    def read(self, number: int, block: Block) -> None:
        if b"fix: " in block.text:
            block = replace(block, text=_STEP_MESSAGE.sub(lambda match: self._take(match, block), block.text))
        self._match(number, block)
        self._collect_names(block)

    def _match(self, number: int, block: Block) -> None:
        flat = flatten(block.text)
        for pattern, regex in self.rules.candidates(flat):
            if pattern in self.first and pattern not in self.rules.ordered:
                continue
            if not (match := regex.search(flat)):
                continue
            if pattern not in self.first:
                self.first[pattern] = block.locate(*match.span())
            # Look near the end first: a line that repeats would otherwise be matched thousands of times.
            latest = regex.search(flat, max(len(flat) - 2048, 0)) or match
            self.last[pattern] = (number, deque(regex.finditer(flat, latest.start()), maxlen=1)[0].start())

    def _collect_names(self, block: Block) -> None:
        for id, kind in self.rules.kinds.items():
            if kind.names and any(pattern in self.first for sign in kind.signs for pattern in sign.match):
                found = (one_line(match[match.lastindex or 0]) for match in kind.names.finditer(block.text))
                names = dict.fromkeys([*self.names.get(id, ()), *islice(found, 100 * MAX_NAMES)])
                self.names[id] = list(names)[:MAX_NAMES]

    def _take(self, match: re.Match[bytes], block: Block) -> bytes:
        if match["level"] == b"error" and len(self.step_errors) < MAX_STEP_ERRORS:
            key = match["id"].decode(), one_line(match["cause"])
            if key not in self.step_errors:
                line = one_line(match[0].split(b"\n")[1])
                self.step_errors[key] = Finding(
                    *key, one_line(match["fix"]), line, block.line_number(match.start() + 1)
                )
        return b"\n" * match[0].count(b"\n")

    def holds(self, sign: rulebook.Sign) -> bool:
        facts = self.rules.facts
        return (
            any(pattern in self.first for pattern in sign.match)
            and all(self._latest(facts[name]) for name in sign.given)
            and not any(self._latest(facts[name]) for name in sign.unless)
            and not (sign.unless_later and self._latest(facts[sign.unless_later]) > self._latest(sign.match))
        )

    def _latest(self, patterns: Iterable[str]) -> tuple[int, ...]:
        return max((self.last[pattern] for pattern in patterns if pattern in self.last), default=())


def diagnose(stream: BinaryIO) -> Diagnosis:
    """Read a log to its end, in constant memory."""
    evidence, errors = _Evidence(rulebook.load()), ErrorFinder()
    for number, block in enumerate(blocks(stream)):
        evidence.read(number, block)
        errors.read(block)
    first_error = errors.best()
    known, read = list(evidence.step_errors.values()), _readings(evidence, first_error)
    others = [finding for finding in read if all(finding.id != step.id for step in known)]
    return Diagnosis([*known, *others], first_error, None if known else _doubt(read))


def _doubt(read: dict[Finding, tuple[int, int]]) -> str | None:
    if not read:
        return None
    first, (score, weight) = next(iter(read.items()))
    close = [finding for finding, (other, _) in read.items() if score - other <= CLOSE_CALL]
    if len(close) > 1:
        return f"This log fits several causes, and does not settle which it is: {', '.join(each.id for each in close)}."
    if weight < SURE:
        return f"This log only hints at {first.id}. The line that suggests it can have other causes."
    return None


def _readings(evidence: _Evidence, first_error: Excerpt | None) -> dict[Finding, tuple[int, int]]:
    """What the rules find, likeliest first. Each has its score, and its sign's weight without any bonus."""
    readings = []
    for name, kind in evidence.rules.kinds.items():
        fix = kind.fix.replace("{names}", ", ".join(evidence.names.get(name) or ["what the quoted line names"]))
        for sign in filter(evidence.holds, kind.signs):
            line_number, line = min(evidence.first[pattern] for pattern in sign.match if pattern in evidence.first)
            bonus = FIRST_ERROR_BONUS if first_error and first_error.line_number == line_number else 0
            finding = Finding(name, kind.cause, fix, line, line_number)
            readings.append((sign.weight + bonus, sign.weight, line_number, finding))

    found: dict[Finding, tuple[int, int]] = {}
    best_on_line: dict[int, int] = {}
    # Of equal scores the earlier line wins.
    for score, weight, line_number, finding in sorted(readings, key=lambda reading: (-reading[0], reading[2])):
        outweighed = best_on_line.setdefault(line_number, score) - score > CLOSE_CALL
        if not outweighed and all(finding.id != other.id for other in found):
            found[finding] = score, weight
    return found
