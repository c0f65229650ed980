"""One file as tokens, with its directives, the branches of its conditionals, and its brackets."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Iterable, Iterator, Optional, Tuple

from .tokens import ENCODING, LINE_END, Kind, Token, lex

_BYTE_ORDER_MARK = "\xef\xbb\xbf"
_OPENS = {"if", "ifdef", "ifndef"}
_CONTINUES = {"elif", "elifdef", "elifndef", "else"}
# The brackets that are open, as the innermost and the rest, so that a branch can start again from the same ones.
_Open = Optional[Tuple[int, "_Open"]]


@dataclass(eq=False)
class Directive:
    keyword: str
    span: range
    """Its tokens, from the `#`."""
    within: Branch | None

    @property
    def operands(self) -> range:
        return self.span[2:]


@dataclass(eq=False)
class Branch:
    """What one `#if`, `#elif` or `#else` guards."""

    directive: Directive
    previous: Branch | None
    """The branch before it in the same conditional."""
    end: int = 0

    @property
    def body(self) -> range:
        return range(self.directive.span.stop, self.end)


@dataclass(eq=False)
class File:
    """A token is known by its index. Comments and line ends are none of `tokens`."""

    name: str
    text: str
    tokens: list[Token] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    branches: dict[Directive, Branch] = field(default_factory=dict)
    """By the directive that starts each."""
    directive_at: list[Directive | None] = field(default_factory=list)
    branch_at: list[Branch | None] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, content: bytes) -> File:
        text = content.decode(ENCODING)
        file = cls(name, text[len(_BYTE_ORDER_MARK) :] if text.startswith(_BYTE_ORDER_MARK) else text)
        first, branch = 0, None
        for token in lex(file.text):
            if token.kind is not Kind.NEWLINE:
                file.tokens.append(token)
            elif first < len(file.tokens):
                branch = file._add_line(range(first, len(file.tokens)), branch)
                first = len(file.tokens)
        return file

    def _add_line(self, span: range, branch: Branch | None) -> Branch | None:
        """Gives the branch that the next line is in."""
        directive, following = None, branch
        if self.tokens[span[0]].text == "#":
            keyword = self.tokens[span[1]].text if len(span) > 1 else ""
            previous = branch if keyword in _CONTINUES or keyword == "endif" else None
            if previous:
                previous.end = span.start
                following = branch = previous.directive.within
            directive = Directive(keyword, span, branch)
            self.directives.append(directive)
            if keyword in _OPENS or (previous and keyword in _CONTINUES):
                following = self.branches[directive] = Branch(directive, previous)
        self.directive_at += [directive] * len(span)
        self.branch_at += [branch] * len(span)
        return following

    def word(self, index: int) -> str:
        """A token's text, or nothing beyond either end."""
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def words(self, span: Iterable[int]) -> list[str]:
        return [self.word(index) for index in span]

    def has(self, index: int, *words: str) -> bool:
        """Whether these tokens stand from there on."""
        return all(self.word(place) == word for place, word in enumerate(words, index))

    def is_name(self, index: int) -> bool:
        return 0 <= index < len(self.tokens) and self.tokens[index].kind is Kind.NAME

    def before(self, index: int) -> str:
        """The token before, unless it ends a directive that this one is no part of."""
        return self.word(index - 1) if index and self.directive_at[index - 1] is self.directive_at[index] else ""

    def line(self, index: int) -> int:
        return bisect_right(self._line_starts, self.tokens[index].start) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in LINE_END.finditer(self.text)]

    @cached_property
    def names(self) -> dict[str, list[int]]:
        """Where each name stands."""
        places: dict[str, list[int]] = {}
        for index, token in enumerate(self.tokens):
            if token.kind is Kind.NAME:
                places.setdefault(token.text, []).append(index)
        return places

    def uses(self, pattern: str) -> list[int]:
        """Where the names stand that a regular expression matches."""
        matches = re.compile(pattern).fullmatch
        return sorted(index for name, places in self.names.items() if matches(name) for index in places)

    @cached_property
    def headers(self) -> dict[int, str]:
        """The path in each header's token."""
        found = {index: token.text for index, token in enumerate(self.tokens) if token.kind is Kind.HEADER}
        return {index: os.fsdecode(text[1:-1].encode(ENCODING)) for index, text in found.items()}

    @cached_property
    def closers(self) -> dict[int, int]:
        """The bracket that closes each `(`, `[` and `{`. Where several branches open one, the last is closed."""
        closers: dict[int, int] = {}
        code: _Open = None
        at_start: dict[Branch, _Open] = {}
        index = 0
        while index < len(self.tokens):
            directive = self.directive_at[index]
            if directive is None:
                code = self._match(index, code, closers)
                index += 1
                continue
            own: _Open = None
            for place in directive.span:
                own = self._match(place, own, closers)
            branch = self.branches.get(directive)
            if branch:
                code = at_start[branch] = at_start[branch.previous] if branch.previous else code
            index = directive.span.stop
        return closers

    def _match(self, index: int, still_open: _Open, closers: dict[int, int]) -> _Open:
        text = self.tokens[index].text
        if text in ("(", "[", "{"):
            return index, still_open
        if text in (")", "]", "}") and still_open:
            closers[still_open[0]] = index
            return still_open[1]
        return still_open

    def inside(self, opener: int) -> range:
        """The tokens between a bracket and its partner."""
        return range(opener + 1, self.closers.get(opener, opener))

    def outermost(self, span: range) -> Iterator[int]:
        """The tokens of `span` without what its brackets hold. Of each pair, only the opening one is given."""
        index = span.start
        while index < span.stop:
            yield index
            index = self.closers.get(index, index) + 1

    def arguments(self, opener: int) -> list[range]:
        span = self.inside(opener)
        commas = [index for index in self.outermost(span) if self.word(index) == ","]
        return [range(start + 1, stop) for start, stop in zip([opener, *commas], [*commas, span.stop])]
