"""A change to one token, and a file with its changes. No edit moves a line, or touches a literal or a comment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Iterator

from .cpp.file import File
from .cpp.tokens import SPLICE

TOKEN = "{}"


@dataclass(frozen=True)
class Edit:
    rule: str
    file: File
    index: int
    text: str
    """What stands there afterwards. `TOKEN` in it is what stood there before."""
    message: str = ""
    """Empty for an edit that only completes another."""


def pieces(file: File, edits: Iterable[Edit]) -> Iterator[tuple[int | None, str]]:
    """The edited text, as each token with its index, and what lies between them with None. `edits` are the file's."""
    edited: dict[int, str] = {}
    for edit in edits:
        edited[edit.index] = edit.text.replace(TOKEN, edited.get(edit.index, file.word(edit.index)))
    position = 0
    for index, token in enumerate(file.tokens):
        yield None, file.text[position : token.start]
        written, position = file.text[token.start : token.end], token.end
        if index in edited:
            yield index, edited[index]
            yield None, "".join(SPLICE.findall(written))
        else:
            yield index, written
    yield None, file.text[position:]


def edited_text(file: File, edits: Iterable[Edit]) -> str:
    return "".join(text for _, text in pieces(file, edits))
