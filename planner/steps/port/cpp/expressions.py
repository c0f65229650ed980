"""The value of an `#if`'s condition, where some macros are not known. None stands for a value that cannot be told."""

from __future__ import annotations

import operator
from typing import Callable, Mapping, Optional, Sequence

from .definitions import Macro
from .tokens import number

UNKNOWN = "@"
"""A word that stands for any value."""
IsDefined = Callable[[str], Optional[bool]]
FindMacro = Callable[[str], Optional[Macro]]

# Macros can grow without bound.
_MOST_EXPANSIONS = 2000
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "true": "1"}
_UNARY: Mapping[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.inv,
}
_BINARY: Sequence[Mapping[str, Callable[[int, int], int]]] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: int(a / b), "%": lambda a, b: a - b * int(a / b)},
)
_LEVELS = {sign: level for level, signs in enumerate(_BINARY) for sign in signs}


def evaluate(words: Sequence[str], is_defined: IsDefined, find: FindMacro) -> int | None:
    try:
        remaining = _expanded(words, is_defined, find)[::-1]
        value = _choice(remaining)
    except (LookupError, ArithmeticError, RecursionError):
        return None
    return None if remaining else value


def _expanded(words: Sequence[str], is_defined: IsDefined, find: FindMacro) -> list[str]:
    """Only numbers, signs and `UNKNOWN` are left."""
    result, remaining, expansions = [], list(reversed(words)), 0
    while remaining:
        word = remaining.pop()
        if word == "defined":
            name = _arguments(remaining)[0][0] if remaining[-1] == "(" else remaining.pop()
            result.append({True: "1", False: "0", None: UNKNOWN}[is_defined(name)])
        elif word in _WORDS or not word.isidentifier():
            result.append(_WORDS.get(word, word))
        elif macro := find(word):
            expansions += len(macro.body) + 1
            body = macro.body if macro.parameters is None else _substituted(macro, _arguments(remaining))
            if expansions > _MOST_EXPANSIONS or len(body) > _MOST_EXPANSIONS:
                raise OverflowError
            remaining += reversed(body)
        elif remaining and remaining[-1] == "(":
            _arguments(remaining)
            result.append(UNKNOWN)
        else:
            result.append("0" if is_defined(word) is False else UNKNOWN)
    return result


def _arguments(remaining: list[str]) -> list[list[str]]:
    if remaining.pop() != "(":
        raise LookupError
    arguments: list[list[str]] = [[]]
    depth = 0
    while (word := remaining.pop()) != ")" or depth:
        depth += (word == "(") - (word == ")")
        if word == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(word)
    return arguments


def _substituted(macro: Macro, arguments: list[list[str]]) -> tuple[str, ...]:
    values = dict(zip(macro.parameters or (), arguments))
    return tuple(part for word in macro.body for part in values.get(word, [word]))


def _choice(remaining: list[str]) -> int | None:
    condition = _binary(remaining, 0)
    if not remaining or remaining[-1] != "?":
        return condition
    remaining.pop()
    first, _, second = _choice(remaining), remaining.pop(), _choice(remaining)
    return None if condition is None else first if condition else second


def _binary(remaining: list[str], lowest: int) -> int | None:
    left = _operand(remaining)
    while remaining and _LEVELS.get(remaining[-1], -1) >= lowest:
        sign = remaining.pop()
        right = _binary(remaining, _LEVELS[sign] + 1)
        if left is not None and right is not None:
            left = int(_BINARY[_LEVELS[sign]][sign](left, right))
        elif sign == "&&" and 0 in (left, right):
            left = 0
        else:
            left = 1 if sign == "||" and (left or right) else None
    return left


def _operand(remaining: list[str]) -> int | None:
    word = remaining.pop()
    if word in _UNARY:
        value = _operand(remaining)
        return None if value is None else int(_UNARY[word](value))
    if word != "(":
        return number(word)
    value = _choice(remaining)
    if remaining.pop() != ")":
        raise LookupError
    return value
