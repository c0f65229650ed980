"""The functions and the macros that a file defines."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator

from .file import Directive, File

_NOT_A_FUNCTIONS_NAME = {
    *("__attribute__", "__declspec", "__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__align__", "alignas"),
    *("decltype", "noexcept", "throw", "requires", "sizeof"),
}
_AFTER_PARAMETERS = {"const", "volatile", "noexcept", "override", "final", "&", "&&", "try"}


@dataclass(frozen=True, eq=False)
class Definition:
    file: File
    name: str
    head: range
    body: range
    is_macro: bool


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    """None if it takes no brackets."""
    body: tuple[str, ...]


def macro_of(file: File, directive: Directive) -> Macro:
    """What a `#define` defines."""
    name, body = directive.operands[0], _body(file, directive)
    parameters = tuple(word for word in file.words(file.inside(name + 1)) if word != ",")
    return Macro(parameters if body.start > name + 1 else None, tuple(file.words(body)))


def _body(file: File, directive: Directive) -> range:
    name, stop = directive.operands[0], directive.span.stop
    takes_brackets = (
        name + 1 < stop and file.word(name + 1) == "(" and file.tokens[name + 1].start == file.tokens[name].end
    )
    return range(file.closers.get(name + 1, name) + 1 if takes_brackets else name + 1, stop)


def definitions(file: File) -> Iterator[Definition]:
    """The functions, and then the macros. A function within another is part of that one's body."""
    yield from _functions(file)
    for directive in file.directives:
        if directive.keyword == "define" and directive.operands:
            body = _body(file, directive)
            yield Definition(
                file, file.word(directive.operands[0]), range(directive.span.start, body.start), body, True
            )


def _functions(file: File) -> Iterator[Definition]:
    head: list[int] = []
    index = 0
    while index < len(file.tokens):
        directive, word = file.directive_at[index], file.word(index)
        if directive:
            index = directive.span.stop - 1
        elif word == "{" and index in file.closers and (name := _function_name(file, head)):
            yield Definition(file, name, range(head[0], index), file.inside(index), False)
            index, head = file.closers[index], []
        elif word in (";", "{", "}"):
            head = []
        else:
            head.append(index)
            index = file.closers.get(index, index)
        index += 1


def _function_name(file: File, head: list[int]) -> str | None:
    """`head` is what stands before a `{`, outside brackets. None if that opens a class, a namespace or a list."""
    name, is_complete = None, False
    for before, index in zip(head, head[1:]):
        word = file.word(index)
        if is_complete and word in ("->", ":", "requires"):
            break
        if word == "operator" or file.word(before) == "operator":
            return "operator"
        if word == "(" and file.word(before) not in _NOT_A_FUNCTIONS_NAME:
            name = _name_before(file, before, head[0])
            is_complete = name is not None
        elif word not in _AFTER_PARAMETERS and word not in _NOT_A_FUNCTIONS_NAME and word != "(":
            is_complete = False
    return name if is_complete else None


def _name_before(file: File, index: int, first: int) -> str | None:
    """A specialisation has its template's arguments after its name, and a macro may make the name."""
    depth = 0
    while index > first and (depth or file.word(index).startswith(">")):
        word = file.word(index)
        depth += len(word) * (not word.strip(">")) - len(word) * (not word.strip("<"))
        index -= 1
    if file.word(index) == ")":
        return "a function that a macro names"
    return file.word(index) if file.is_name(index) else None
