"""Load matrix.toml, with its lock and all else that planning needs from the disk."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import ValidationError

from planner.catalog.catalog import Catalog, TorchBuild
from planner.catalog.catalog import load as load_catalog
from planner.errors import InputError
from planner.matrix.known import KnownVersions
from planner.matrix.lock import Lock, LockedTorch, read_lock
from planner.matrix.metadata import SourceMetadata, read_metadata
from planner.matrix.presets import Preset, fingerprinted_presets, presets
from planner.matrix.problems import problems
from planner.matrix.project import Project, project_folders, read_project
from planner.matrix.reading import read_toml, validate
from planner.matrix.schema import SCHEMA, MatrixFile, TorchBuildTable, key_of
from planner.matrix.torches import TorchBuilds
from planner.matrix.validators import Context
from planner.model.label import Label, series


@dataclass(frozen=True)
class Matrix:
    file: Path
    root: Path
    catalog: Catalog
    """The facts that it was checked against, and is planned by."""
    tables: MatrixFile
    lock: Lock
    torch_builds: tuple[TorchBuild, ...]
    """All that are known; the user's own come last."""
    presets: Mapping[str, tuple[Preset, ...]]
    fingerprinted_presets: Mapping[str, tuple[Preset, ...]]
    projects: Mapping[str, Project]
    """Of the `path` sources, by `project_folder`."""
    metadata: Mapping[str, SourceMetadata]
    """Likewise."""


def load(file: Path, catalog: Catalog | None = None, *, lock: Lock | None = None, any_version: bool = False) -> Matrix:
    """Read and check a matrix file, by default against the planner's own catalog and the file's own lock.

    With `any_version`, ROCm, torch and Python need not be known ones.
    """
    catalog = catalog or load_catalog()
    data = read_toml(file, SCHEMA)
    root = file.absolute().parent.resolve()
    context = Context(root, catalog)
    lock = lock or read_lock(file, context)

    # Values are checked against these names and versions in the same pass that reports all other problems.
    loose = {key_of(key): value for key, value in data.items()}
    names = [canonicalize_name(name) for name in loose["packages"]] if isinstance(loose.get("packages"), dict) else []
    known = None if any_version else _known_versions(catalog, [*lock.torch_builds, *_sound_tables(loose, context)])
    tables = validate(MatrixFile, data, replace(context, packages=frozenset(names), known=known), file)

    folders = {folder: name for name, package in tables.packages.items() for folder in project_folders(package)}
    projects = {folder: read_project(root / folder) for folder in folders}
    torch_builds = TorchBuilds(tables, lock, catalog)
    found = [*torch_builds.problems, *problems(tables, catalog, root, projects)]
    if len(names) > len(tables.packages):
        twice = next(name for name in names if names.count(name) > 1)
        found.append(f"packages.{twice}: two tables have this name, spelled differently; keep one")
    if found:
        raise InputError(*(f"{file}: {problem}" for problem in dict.fromkeys(found)))
    with_preset = [name for name, package in tables.packages.items() if package.preset]
    return Matrix(
        file=file,
        root=root,
        catalog=catalog,
        tables=torch_builds.tables,
        lock=lock,
        torch_builds=torch_builds.builds,
        presets={name: presets(catalog, name) for name in with_preset},
        fingerprinted_presets={name: fingerprinted_presets(catalog).get(name, ()) for name in with_preset},
        projects=projects,
        metadata={folder: read_metadata(root / folder, name) for folder, name in folders.items()},
    )


def _sound_tables(data: Mapping[str, Any], context: Context) -> Iterator[TorchBuildTable]:
    entries = data.get("torch-builds", [])
    for entry in entries if isinstance(entries, list) else [entries]:
        with suppress(ValidationError):
            yield TorchBuildTable.model_validate(entry, context=context)


def _known_versions(catalog: Catalog, stated: list[LockedTorch | TorchBuildTable]) -> KnownVersions:
    builds = (*catalog.builds, *catalog.expected_builds)
    versions = [entry.version for entry in stated if entry.version]
    return KnownVersions(
        rocm={*catalog.rocm_series, *(series(label.rocm) for label in map(Label.of, versions) if label)},
        torch={*(build.torch for build in builds), *(Version(version.public) for version in versions)},
        python={
            *(python for build in builds for python in build.pythons),
            *(python for entry in stated for python in entry.python),
        },
    )
