"""The source files that setuptools is going to compile, and which of their passes fall to a part."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import NamedTuple

from .settings import LauncherSettings

HOST = "host"
"""The name of the pass that is no target's."""
# setuptools calls this for every project that it builds, whichever class the project builds its extensions with.
_PLUGIN = """import json, os


def note(distribution):
    sources = [
        [os.path.abspath(source), [os.path.abspath(folder) for folder in getattr(extension, "include_dirs", [])]]
        for extension in distribution.ext_modules or []
        for source in getattr(extension, "sources", [])
    ]
    if sources:
        with open({listing!a} + ".part", "w") as file:
            json.dump(sources, file)
        os.replace(file.name, {listing!a})
"""


class ListedSource(NamedTuple):
    path: str
    include_folders: list[str]

    @property
    def has_kernels(self) -> bool:
        return self.path.endswith((".cu", ".hip"))


def write_plugin(settings: LauncherSettings) -> Path:
    """A folder for PYTHONPATH, with a setuptools plug-in that notes them."""
    folder = settings.path("plugin")
    info = folder / "rocm_source_list-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: rocm-source-list\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[setuptools.finalize_distribution_options]\nrocm_source_list = rocm_source_list:note\n"
    )
    (folder / "rocm_source_list.py").write_text(_PLUGIN.format(listing=str(settings.path("sources"))))
    return folder


def listed(settings: LauncherSettings) -> list[ListedSource]:
    """A file is there once for each module that has it. There are none under CMake."""
    listing = settings.path("sources")
    return [ListedSource(*fields) for fields in json.loads(listing.read_bytes())] if listing.exists() else []


def original(compiled: str, settings: LauncherSettings) -> ListedSource | None:
    """The port compiles a copy, whose path ends in that of the file that setuptools lists."""

    def ending(source: ListedSource) -> str:
        return os.path.normpath("/" + settings.portable(source.path))

    name = os.path.normpath(Path(compiled).absolute())
    fitting = [source for source in listed(settings) if source.path == name or name.endswith(ending(source))]
    return max(fitting, key=lambda source: len(source.path), default=None)


def share(settings: LauncherSettings, name: str) -> list[ListedSource]:
    """Those whose pass of that name this build compiles. A target that the plan lacks goes with the host's pass.

    Every part works out the same shares from the list alone. Device passes, the kernels' host passes and other files
    cost differently, so each kind is dealt out evenly. A part gets files of one target, which share their headers.
    """
    sources, part = sorted(listed(settings)), settings.part
    if part is None:
        return sources
    targets = sorted({gpu.partition(":")[0] for gpu in settings.gpus})
    kernels = [source.path for source in sources if source.has_kernels]
    kinds = [
        [(target, path) for target in targets for path in kernels],
        [(HOST, path) for path in kernels],
        [(HOST, source.path) for source in sources if not source.has_kernels],
    ]
    owners: dict[tuple[str, str], int] = {}
    for shift, passes in enumerate(kinds):
        for index, one in enumerate(passes):
            owners.setdefault(one, (index * part.total // len(passes) + shift) % part.total + 1)
    return [one for one in sources if owners.get((name, one.path), owners[HOST, one.path]) == part.number]
