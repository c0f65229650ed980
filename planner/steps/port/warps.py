"""Find code that uses two widths of warp, which no renaming makes right."""

from __future__ import annotations

from typing import Iterable, Iterator

from .cpp.file import File
from .cpp.program import Program
from .cpp.tokens import number
from .obstacles import Place
from .rules import code, names
from .support import on_64_lanes, widths_of_64
from .views import Build, Views

_TRUE_WIDTH = r"warpSize|C10_WARP_SIZE|HIPCUB_(?:DEVICE_)?WARP_THREADS|__AMDGCN_WAVEFRONT_SIZE_*"
_NEAR = 6
"""How many tokens before an expression its variable's name may stand."""


def beside_32_lanes(views: Views, files: Iterable[File]) -> Iterator[Place]:
    """What has 64 lanes in a package that the port gives warps of 32."""
    program = views.program
    if "cub" in program.names:
        for file, index in program.uses(code.IN_LAYOUT_OF_WARPS):
            if file.word(index) not in program.defined:
                message = f"hipCUB's {file.word(index)} lays items out for 64 lanes, and CUB's for 32"
                yield Place("warp-layout", file, index, message, compiles=True)
    if any(file.uses(f"{names.WITH_MASK}|warpSize") for file in files if file not in program.libraries):
        message = "this library works with 64 lanes on ROCm, and the package's own code with 32"
        for file in program.libraries:
            yield from (Place("warp-mixed", file, index, message, compiles=True) for index in widths_of_64(file))


def beside_64_lanes(views: Views, build: Build) -> Iterator[Place]:
    """What counts on 32 lanes in a package whose ROCm path has the GPU's own width."""
    program = views.program
    for file, index in program.uses(names.WITH_MASK):
        is_own = any(build.reach(each.file, each.head[0]) for each in program.defined.get(file.word(index), ()))
        if not is_own and _mask(program, build, file, index) == 2**32 - 1 and not views.is_only_for_rocm(file, index):
            message = f"{file.word(index)} has a mask of 32 lanes, but this package's ROCm path works with 64"
            yield Place("warp-mixed", file, index, message)
    for file in program.files:
        lanes = [index for index in _lanes_of_32(file) if not views.is_only_for_rocm(file, index)]
        if lanes and any(build.reach(file, index) for index in [*file.uses(_TRUE_WIDTH), *on_64_lanes(views, file)]):
            message = "this counts lanes up to 32, but the code beside it works with all 64 on ROCm"
            yield from (Place("warp-mixed", file, index, message, compiles=True) for index in lanes)


def _mask(program: Program, build: Build, file: File, call: int) -> int | None:
    """The value of a call's first argument, if it is a number or a macro for one."""
    word = file.word(call + 2) if file.has(call + 1, "(") and file.word(call + 3) == "," else ""
    macros = [each for each in program.defined.get(word, ()) if each.is_macro and build.reach(each.file, each.head[0])]
    values = {number("".join(each.file.words(each.body)).strip("()")) for each in macros}
    return values.pop() if len(values) == 1 else number(word)


def _lanes_of_32(file: File) -> Iterator[int]:
    for index in file.uses("threadIdx"):
        if file.has(index + 1, ".", "x") and (file.word(index + 3), number(file.word(index + 4))) in (
            ("&", 31),
            ("%", 32),
        ):
            before = "".join(file.words(range(index - _NEAR, index))).rpartition(";")[2]
            yield from [index] if "lane" in before.lower() else []
