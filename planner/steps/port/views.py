"""A package's code as each compiler would see it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Iterator, Mapping, Optional, Sequence

from .cpp.definitions import Macro
from .cpp.expressions import UNKNOWN
from .cpp.file import Branch, File
from .cpp.program import Program
from .cpp.view import Compiler, Reach, View
from .rules import macros as rules

Flags = Mapping[str, Optional[Macro]]
"""The macros that the build defines. None is for one that it may define."""

_OF_NVIDIA = (*rules.OF_CUDA, *rules.OF_NVCC, rules.ARCH, "__CUDACC__")


@dataclass(frozen=True)
class Build:
    """The passes of a build for ROCm."""

    devices: Mapping[str, View]
    """By target."""
    host: View

    def reach(self, file: File, index: int) -> Reach:
        return max(view.reach(file, index) for view in (self.host, *self.devices.values()))


@dataclass(frozen=True)
class Views:
    program: Program
    flags: Flags
    targets: Sequence[str]

    def build(self, gpu: int | None) -> Build:
        """When the port stands for this NVIDIA GPU, or with None for no GPU."""
        if gpu is None:
            # hipify gives the first the value of HIP's version.
            known, arch = _values({"CUDA_VERSION": UNKNOWN, "__CUDACC__": 1}), {}
        else:
            known, arch = _values({**rules.OF_CUDA, **rules.OF_NVCC, "__CUDACC__": 1}), _values({rules.ARCH: gpu})
        known.update(_values(dict.fromkeys((*rules.OF_ROCM, *rules.OF_HIPCC), 1)))
        device = {**known, **arch, **_values(dict.fromkeys(rules.OF_DEVICE_PASS, 1))}
        # GCC compiles the files that have no kernels.
        host = {**known, **dict.fromkeys(known.keys() & {*rules.OF_NVCC, *rules.OF_HIPCC, "__CUDACC__"})}
        if next(self.program.uses(rules.OF_A_TARGET), None):
            devices = {target: self._on_rocm({**device, **_of_target(target)}) for target in self.targets}
        else:
            devices = dict.fromkeys(self.targets, self._on_rocm(device))
        return Build(devices, self._on_rocm(host))

    @cached_property
    def on_rocm(self) -> View:
        """In any pass and for any GPU. It differs from `on_nvidia` only by ROCm's macros."""
        unsure = [
            *rules.OF_DEVICE_PASS,
            *(name for name in self.program.names if re.fullmatch(rules.OF_A_TARGET, name)),
        ]
        return self._on_rocm(
            {**self._of_nvidia, **_values(dict.fromkeys((*rules.OF_ROCM, *rules.OF_HIPCC), 1)), **dict.fromkeys(unsure)}
        )

    @cached_property
    def on_nvidia(self) -> View:
        flags = {name: macro for name, macro in self.flags.items() if not _is_about_rocm(name)}
        return View(
            self.program,
            Compiler({**flags, **self._of_nvidia}, lambda name: _may_define(name) and not _is_about_rocm(name)),
        )

    @cached_property
    def on_any_gpu(self) -> View:
        """In a device pass, whoever made the GPU and however new it is."""
        unsure = dict.fromkeys([*_OF_NVIDIA, *filter(_is_about_rocm, self.program.names)])
        return View(self.program, Compiler({**self.flags, **unsure, **_values({rules.ARCH: UNKNOWN})}, _may_define))

    def is_only_for_rocm(self, file: File, index: int) -> bool:
        return bool(self.on_rocm.reach(file, index)) and not self.on_nvidia.reach(file, index)

    @cached_property
    def hip_libraries(self) -> set[File]:
        """The files of other projects that know hipcc's passes. Like ROCm's own headers, they keep their meaning."""
        libraries = self.program.libraries
        knowing = {folder for file, folder in libraries.items() if "__HIP_DEVICE_COMPILE__" in file.names}
        knowing -= {libraries.get(source) for source in self.program.sources}
        return {file for file, folder in libraries.items() if folder in knowing}

    @cached_property
    def hidden(self) -> set[tuple[File, int]]:
        """The tests for nvcc that must fail, since the code has its own way for HIP."""
        in_libraries = {(file, index) for file in self.hip_libraries for index in file.uses(rules.NVCC_ITSELF)}
        return in_libraries | {(file, index) for file in self.program.files for index in _before_hip_branches(file)}

    @property
    def _of_nvidia(self) -> dict[str, Macro | None]:
        return {**_values({**rules.OF_CUDA, **rules.OF_NVCC, "__CUDACC__": 1}), rules.ARCH: None}

    def _on_rocm(self, macros: Flags) -> View:
        return View(self.program, Compiler({**macros, **self.flags}, _may_define, self.hidden))


def _values(values: Mapping[str, object]) -> dict[str, Macro | None]:
    return {name: Macro(None, (str(value),)) for name, value in values.items()}


def _of_target(target: str) -> dict[str, Macro | None]:
    name = target.partition(":")[0]
    return _values({f"__{name}__": 1, f"__{name[:-2].upper()}__": 1})


def _is_about_rocm(name: str) -> bool:
    return bool(re.fullmatch(rules.ABOUT_ROCM, name))


def _may_define(name: str) -> bool:
    known = (*_OF_NVIDIA, *rules.OF_DEVICE_PASS)
    absent = "|".join([rules.NEVER_DEFINED, rules.RETIRED, rules.OF_A_TARGET])
    return name not in known and bool(re.fullmatch(rules.FROM_HEADERS, name)) and not re.fullmatch(absent, name)


def _before_hip_branches(file: File) -> Iterator[int]:
    hips = {*rules.OF_ROCM, *rules.OF_HIPCC, *rules.OF_DEVICE_PASS}
    followed: set[Branch | None] = set()
    for branch in reversed(list(file.branches.values())):
        condition = branch.directive.operands
        if branch in followed:
            yield from (index for index in condition if re.fullmatch(rules.NVCC_ITSELF, file.word(index)))
        tests = [word for word in file.words(condition) if word not in ("defined", "(")]
        if branch in followed or any(word in hips and before != "!" for before, word in zip(["", *tests], tests)):
            followed.add(branch.previous)
