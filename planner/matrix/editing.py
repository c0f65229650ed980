"""Change matrix.toml, keeping its comments and layout."""

import json
import shutil
from collections.abc import MutableMapping
from typing import Any

import tomlkit
from packaging.utils import canonicalize_name
from packaging.version import Version

from planner.errors import InputError
from planner.matrix import axis
from planner.matrix.loading import Matrix
from planner.matrix.schema import key_of

_Table = MutableMapping[str, Any]
_BOM = "\ufeff"


def add_patch(matrix: Matrix, package: str, rocm: Version, torch: Version, *patches: str) -> None:
    """Make these the last that the package applies on this ROCm and torch."""
    try:
        text = matrix.file.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        fix = f"add {json.dumps(patches)} to `patches` under [packages.{package}] yourself"
        raise InputError(f"{matrix.file}: only a file in UTF-8 can be changed; {fix}") from None
    mark, newline = _BOM if text.startswith(_BOM) else "", "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(text.removeprefix(_BOM).replace("\r\n", "\n"))
    packages = document[_spelling(document, "packages")]
    assert isinstance(packages, MutableMapping)
    tables = {canonicalize_name(name): table for name, table in packages.items()}
    if package == "libtorch" and "torch" in tables:
        package = "torch"  # The two come from one compile.
    table = tables[canonicalize_name(package)]

    # A torch that has source keys of its own may have another source, which the patch would not fit.
    if applying := matrix.tables.packages[package].by_torch_key(rocm, torch):
        by_key = {axis.torch(written): keys for written, keys in table[_spelling(table, "by-torch")].items()}
        table = by_key[applying]

    key = _spelling(table, "patches")
    if isinstance(table.get(key), list):
        table[key].extend(patches)
    else:
        table[key] = [table[key], *patches] if key in table else list(patches)
    draft = matrix.file.resolve().with_name(f".{matrix.file.name}.new")
    draft.write_text(mark + tomlkit.dumps(document), encoding="utf-8", newline=newline)
    shutil.copymode(matrix.file, draft)
    draft.replace(matrix.file.resolve())


def _spelling(table: _Table, key: str) -> str:
    """The key as the user wrote it."""
    return next((written for written in table if key_of(written) == key), key)
