"""A first matrix.toml for the project in a folder."""

import json
import os
import shutil
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.specifiers import SpecifierSet

from planner.catalog.catalog import Catalog
from planner.errors import Failure, InputError
from planner.init import machine, versions
from planner.matrix import values
from planner.matrix.axis import meets_series
from planner.matrix.metadata import read_metadata
from planner.matrix.project import is_project, read_project
from planner.matrix.schema import BUILT_IN
from planner.model.label import series
from planner.model.secrets import without_credentials
from planner.render.quoting import fill
from planner.scan.gist import gist
from planner.scan.scanning import scan_folder


def write_starter(file: Path, catalog: Catalog) -> list[str]:
    """Write the matrix for the project beside `file`, or for libtorch if there is none. A failure leaves no file.

    For an extension, it gives the gist of a scan of the source.
    """
    if not file.parent.is_dir():
        raise InputError(f"{file}: there is no folder {file.parent}")
    if os.path.lexists(file) and not (file.is_file() and file.stat().st_size == 0):
        raise InputError(f"{file} exists already; edit it, or delete it first")
    text = _starter(file.parent, catalog)
    is_extension = is_project(file.parent) and read_project(file.parent).name not in BUILT_IN
    found = gist(scan_folder(file.parent)) if is_extension else []
    draft = file.with_name(f".{file.name}.new")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(file)
    except OSError as error:
        raise Failure(f"{file} cannot be written: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
    return found


def _starter(folder: Path, catalog: Catalog) -> str:
    project = read_project(folder)
    stated_name = project.name or project.name_in_setup
    name = _package_name(stated_name or folder.resolve().name) if is_project(folder) else None
    supported = project.requires_python or SpecifierSet()

    local = machine.local_gpus()
    gpus = [gpu for gpu in local if gpu in catalog.gpus]
    start = _start(catalog, supported, gpus, is_extension=name not in (None, *BUILT_IN))
    return fill(
        "matrix.toml",
        name=name,
        built_in=name in BUILT_IN,
        guessed=not stated_name,
        version=read_metadata(folder, name).version if name else None,
        start=start,
        torch_series=series(start.build.torch),
        pythons=json.dumps([str(python) for python in start.pythons]),
        gpus=json.dumps(start.gpus),
        unserved=[gpu for gpu in gpus if gpu not in start.gpus],
        unknown=[gpu for gpu in local if gpu not in gpus],
        podman=shutil.which("podman") and not shutil.which("docker"),
        planner=_own_source(),
    )


def _package_name(text: str) -> str:
    try:
        return values.project_name(text)
    except ValueError as error:
        raise InputError(f"{error}; set `name` under [project] in pyproject.toml") from None


def _start(catalog: Catalog, supported: SpecifierSet, gpus: list[str], *, is_extension: bool) -> versions.Start:
    """This machine's torch, if the project can be built with it."""
    torch = machine.local_torch()
    if torch and meets_series(supported, torch.python.version):
        start = versions.from_local_torch(catalog, torch, gpus)
        if is_extension or start.build.index:
            return start
    return versions.from_upstream(catalog, supported, gpus)


def _own_source() -> str | None:
    """The git URL and commit that this planner was installed from, for the workflow to do the same."""
    with suppress(PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(distribution("rocm-planner").read_text("direct_url.json") or "{}")
        if origin["url"].startswith("https://"):
            return f"git+{without_credentials(origin['url'])}@{origin['vcs_info']['commit_id']}"
    return None
