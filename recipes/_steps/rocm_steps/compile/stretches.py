"""The preprocessor's output, taken apart at its line markers."""

from __future__ import annotations

import codecs
import os
import re
from typing import NamedTuple

_LINE_MARKER = re.compile(rb'\n# (\d+) "(.*)"([ 1-4]*)(?=\n)')
# What `-dD` and `-dI` add to the text, and the empty lines that stand for comments and other directives.
_NO_CODE = re.compile(rb"(?:\n(?:#(?:define|undef|include).*| *)(?![^\n]))*")


class Stretch(NamedTuple):
    """The text from one line marker to the next. Each of its lines has a line break before it."""

    file: str
    line: int
    flags: bytes
    text: bytes

    @property
    def enters(self) -> bool:
        return b"1" in self.flags

    @property
    def returns(self) -> bool:
        return b"2" in self.flags

    @property
    def is_system_header(self) -> bool:
        return b"3" in self.flags

    @property
    def is_file(self) -> bool:
        """Not one like `<built-in>`."""
        return not self.file.startswith("<")

    @property
    def code_start(self) -> int:
        """Where the first line with code begins, or the length of the text."""
        match = _NO_CODE.match(self.text)
        return match.end() if match else 0


def split(text: bytes) -> list[Stretch]:
    _, *parts = _LINE_MARKER.split(b"\n" + text)
    names = {quoted: _unescaped(quoted) for quoted in set(parts[1::4])}
    return list(map(Stretch, map(names.__getitem__, parts[1::4]), map(int, parts[0::4]), parts[2::4], parts[3::4]))


def _unescaped(name: bytes) -> str:
    """A marker's name is a C string, in which clang writes bytes beyond ASCII as octal numbers."""
    return os.fsdecode(codecs.decode(name, "unicode_escape").encode("latin-1"))
