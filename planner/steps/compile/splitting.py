"""Take a HIP compile apart into a pass for each target and one for the host, under both of clang's offload drivers."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .jobs import EMBED_BUNDLE, CompilerJob, ask

_IMAGE = "--image=file="
_EXTRACT = "--should-extract="
# They change the bundle or the time that it takes, and no code object.
_FOR_THE_BUNDLE = ("--compress", "--wrapper-jobs=")


@dataclass(frozen=True)
class Split:
    devices: list[list[CompilerJob]]
    """For each target, the jobs that make its finished code."""
    bundling: list[CompilerJob]
    """They only copy and compress."""
    host: CompilerJob


def split(jobs: Sequence[CompilerJob], scratch: Path) -> Split | None:
    """None unless the last job writes a plain object, with the finished device code of the others embedded in it.

    That rules out `-fgpu-rdc`, link-time optimisation of host code, and sanitizers, which note the bundle's size.
    """
    *rest, host = jobs
    sanitized = any(word.startswith("-fsanitize=") for word in host.argv)
    if EMBED_BUNDLE not in host.argv or "-emit-obj" not in host.argv or sanitized:
        return None
    devices: list[list[CompilerJob]] = []
    while rest and rest[0].is_device:
        devices.append([rest.pop(0)])
        if rest and rest[0].program in ("lld", "ld.lld"):
            devices[-1].append(rest.pop(0))
    if devices and len(rest) == 1 and rest[0].program.startswith("clang-offload-bundler"):
        return Split(devices, rest, host)
    if devices and len(rest) == 2 and rest[1].is_linker_wrapper:
        return _split_wrapper([compile for compile, *_ in devices], rest[0], rest[1], host, scratch)
    return None


def _split_wrapper(
    compiles: Sequence[CompilerJob], packager: CompilerJob, wrapper: CompilerJob, host: CompilerJob, scratch: Path
) -> Split | None:
    """The new driver packs all targets' bitcode, and its linker wrapper then generates their code and bundles it.

    Here the wrapper runs for each target alone. Its bundles are opened, and bundled again as it would have done.
    """
    devices, bundles = [], {}
    for number, compile in enumerate(compiles):
        (image,) = [word for word in packager.argv if word.startswith(f"{_IMAGE}{compile.output},")]
        arch = re.findall(r",arch=([^,]+)", image)[-1]
        package, bundles[arch] = str(scratch / f"{number}.package"), str(scratch / f"{number}.bundle")
        packing = [word for word in packager.without(["-o"]).argv if not word.startswith(_IMAGE)]
        linking = [
            package if word == str(packager.output) else word
            for word in wrapper.without(["-o"]).argv
            if word == _EXTRACT + arch or not word.startswith((_EXTRACT, *_FOR_THE_BUNDLE))
        ]
        alone = [(*packing, image, "-o", package), (*linking, "-o", bundles[arch])]
        devices.append([compile, *map(CompilerJob, alone)])

    bundler = _bundler_of(compiles, packager, wrapper, scratch)
    if bundler is None:
        return None
    program, options, (host_id, *ids) = bundler
    archs = [target.rpartition("--")[2] for target in ids]
    if sorted(archs) != sorted(bundles):
        return None
    objects = [f"{bundles[arch]}.code" for arch in archs]
    opening = [
        (program, "-unbundle", "-type=o", f"-targets={target}", f"-input={bundles[arch]}", f"-output={code}")
        for target, arch, code in zip(ids, archs, objects)
    ]
    files = [*(f"-input={name}" for name in [os.devnull, *objects]), f"-output={wrapper.output}"]
    bundling = (program, *options, f"-targets={','.join([host_id, *ids])}", *files)
    return Split(devices, list(map(CompilerJob, [*opening, bundling])), host)


def _bundler_of(
    compiles: Sequence[CompilerJob], packager: CompilerJob, wrapper: CompilerJob, scratch: Path
) -> tuple[str, list[str], list[str]] | None:
    """The bundler that the wrapper would run, its options and its targets. Any text serves as the code for that."""
    for compile in compiles:
        compile.output.write_text("code")
    ask(packager.argv, scratch)
    # The wrapper quotes only the program, and so the files' names are not read from its line.
    listing = os.fsdecode(ask([*wrapper.argv, "--dry-run"], scratch).stderr)
    line = re.search(r'(?m)^ "(.*clang-offload-bundler[^"/]*)" (.*) -targets=(\S+) -input=/dev/null ', listing)
    return (line[1], line[2].split(), line[3].split(",")) if line else None
