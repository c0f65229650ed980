"""Whether a package's authors support ROCm, so that its code must see the AMD GPU as it is.

Code that is right on an NVIDIA GPU stays right as long as it sees one, whatever else it has a ROCm branch for. So only
code that was written for an AMD GPU's own lanes, numbers or formats counts as support.
"""

from __future__ import annotations

import re
from typing import Iterator

from .cpp.file import File
from .cpp.tokens import Kind, number
from .cpp.view import Reach
from .rules import macros, names
from .views import Views

_OF_THE_GPU = "|".join(
    [
        *(names.WITH_MASK, names.WITHOUT_MASK, names.TORCH_WARP, names.WIDTH),
        r"gcnArch\w*|major|hipDeviceProp_t|hip(?:GetDeviceProperties|DeviceGetAttribute)|(?i:\w*fnuz\w*)",
    ]
)
_OF_AMD_ALONE = rf"{macros.OF_A_TARGET}|__AMDGCN_WAVEFRONT_SIZE\w*|__builtin_amdgcn_\w+|__lane_id|__ballot64"
_LONGEST_WIDTH = 12
"""In tokens, as in `kWarpSize = kIsRocm ? 64 : 32`."""


def supports_rocm(views: Views) -> bool:
    program = views.program
    if any(re.fullmatch(names.WIDTH, name) and macro and macro.body == ("64",) for name, macro in views.flags.items()):
        return True
    if any(source.name.endswith(".hip") for source in program.sources):
        return True
    compiled = {program.libraries.get(source) for source in program.sources}
    own = [file for file in program.files if file not in program.libraries or program.libraries[file] in compiled]
    return any(next(_for_amd_gpus(views, file), None) is not None for file in own)


def _for_amd_gpus(views: Views, file: File) -> Iterator[int]:
    for index, header in file.headers.items():
        is_hips = header.startswith("hip/") and (file, index) not in views.program.included
        if is_hips and views.on_nvidia.reach(file, index) is Reach.ALWAYS:
            yield index
    yield from (index for index in file.uses(_OF_THE_GPU) if views.is_only_for_rocm(file, index))
    yield from on_64_lanes(views, file)


def on_64_lanes(views: Views, file: File) -> Iterator[int]:
    """Where a build for ROCm compiles something that only an AMD GPU's wavefront explains."""
    foreign = [index for index in file.uses(_OF_AMD_ALONE) if file.word(index) not in views.program.defined]
    yield from (index for index in [*foreign, *widths_of_64(file)] if views.on_rocm.reach(file, index))
    for index, token in enumerate(file.tokens):
        if token.kind is Kind.NUMBER and _may_count_64_lanes(file, index) and views.is_only_for_rocm(file, index):
            yield index


def widths_of_64(file: File) -> Iterator[int]:
    for index in file.uses(names.WIDTH):
        if file.word(index + 1) == "=" or file.before(index) == "define":
            value = _until_the_end(file, index + 1)
            if any(
                word == "64" and before not in ("*", "/", "%", "[", "<") for before, word in zip(["", *value], value)
            ):
                yield index


def _until_the_end(file: File, start: int) -> list[str]:
    """The rest of a declaration or of a directive."""
    words = []
    for index in range(start, min(start + _LONGEST_WIDTH, len(file.tokens))):
        if file.word(index) in (";", ",") or file.directive_at[index] is not file.directive_at[start - 1]:
            break
        words.append(file.word(index))
    return words


def _may_count_64_lanes(file: File, index: int) -> bool:
    """A constant of any name, the mask of a lane's number, or a mask of all 64."""
    value, before = number(file.word(index)), file.before(index)
    is_whole_macro = file.word(index - 2) == "define" or file.word(index - 3) == "define"
    return (
        (value == 64 and (is_whole_macro or before in ("=", "return", "?", ":", "%")))
        or (value == 63 and before == "&")
        or value == 2**64 - 1
    )
