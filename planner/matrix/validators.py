"""How pydantic is told to read a value by one of our functions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationInfo
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from planner.catalog.catalog import Catalog
from planner.errors import did_you_mean
from planner.matrix.known import KnownVersions
from planner.model.secrets import refuse_secrets

LONGEST_VALUE = 4096
MOST_VALUES = 1000


@dataclass(frozen=True)
class Context:
    """What values are checked against."""

    root: Path
    catalog: Catalog
    packages: frozenset[str] = frozenset()
    known: KnownVersions | None = None
    """If None, any version passes."""


@dataclass(frozen=True, eq=False)
class Read:
    """Read a string by `parse`, then `check` it against the context. No string may hold a secret."""

    parse: Callable[[str], Any]
    check: Callable[[Any, Context], Any] | None = None
    shell: bool = False
    """Whether it is a shell command, in which a variable may stand for a secret."""
    is_free_text: bool = False
    """Whether it may be as long as the file."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"type": ["string", "number"]}

    def _read(self, value: object, info: ValidationInfo) -> Any:
        text = refuse_secrets(str(value) if self.is_free_text else _short(str(value)), shell=self.shell)
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError(f"expected a string in quotes, not {text[:60].lower()}")
        if "\0" in text:
            raise ValueError(f"{value!r} holds a NUL character; take it out")
        parsed = self.parse(text)
        if self.check is None:
            return parsed
        assert isinstance(info.context, Context)
        return self.check(parsed, info.context)


@dataclass(frozen=True, eq=False)
class OneOrMany:
    """A list, for which a lone value also does."""

    split: Callable[[str], list[str]] | None = None
    """Takes apart a string that holds several values."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_before_validator_function(self._listed, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        listed = handler(schema)
        return {"anyOf": [listed, listed["items"]]}

    def _listed(self, value: object) -> list[object]:
        items: list[object] = []
        for item in value if isinstance(value, list) else [value]:
            items += self.split(_short(item)) if self.split and isinstance(item, str) else [item]
            if len(items) > MOST_VALUES:
                raise ValueError(f"the list is longer than the limit of {MOST_VALUES:,} values; shorten it")
        return items


def _short(text: str) -> str:
    if len(text) > LONGEST_VALUE:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {LONGEST_VALUE:,}; check what was pasted")
    return text


def matching(pattern: str, expected: str, change: Callable[[str], str] = str.strip) -> Read:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, change(text), flags=re.A):
            raise ValueError(f"{text!r} is not {expected}")
        return change(text)

    return Read(parse)


def one_of(*names: str) -> Read:
    def parse(text: str) -> str:
        if text.strip().lower() not in names:
            raise ValueError(f"unknown value {text!r}; {did_you_mean(text, names, 'use ' + ' or '.join(names))}")
        return text.strip().lower()

    return Read(parse)
