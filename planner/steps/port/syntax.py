"""Mend what nvcc or an older torch took, and hipcc or today's torch does not."""

from __future__ import annotations

from typing import Iterator

from .cpp.file import File
from .cpp.program import Program
from .cpp.tokens import Kind
from .cpp.view import Reach
from .edits import TOKEN, Edit
from .views import Build


def mends(file: File) -> Iterator[Edit]:
    yield from _launches(file)
    yield from _kernel_pointers(file)
    yield from _dispatches(file)
    yield from _thc_state(file)


def _launches(file: File) -> Iterator[Edit]:
    opening: list[int] = []
    for index, token in enumerate(file.tokens):
        if token.text == ";":
            opening = []
        elif token.text[0] == "<" and file.before(index) != "operator" and not opening:
            opening = _three(file, range(index, index + 3), "<")
        elif token.text == "(" and opening and (closing := _three(file, range(index - 1, index - 4, -1), ">")):
            for signs, places in (("<<<", opening), (">>>", sorted(closing))):
                if len(places) > 1:
                    yield Edit(
                        "launch-syntax", file, places[0], signs, f"clang takes no space inside a launch's {signs}"
                    )
                    yield from (Edit("launch-syntax", file, place, "") for place in places[1:])
            opening = []


def _three(file: File, places: range, sign: str) -> list[int]:
    """The first of `places` that together are three of a sign, if any are."""
    return next((list(places[:count]) for count in (1, 2, 3) if "".join(file.words(places[:count])) == sign * 3), [])


def _kernel_pointers(file: File) -> Iterator[Edit]:
    for index in file.uses("cudaFunc(?:Set(?:Attribute|CacheConfig|SharedMemConfig)|GetAttributes)"):
        arguments = file.arguments(index + 1) if file.word(index + 1) == "(" else []
        kernel = arguments[file.word(index) == "cudaFuncGetAttributes"] if len(arguments) > 1 else None
        if kernel and file.word(kernel[0]) not in ("(", "const", "reinterpret_cast"):
            message = "HIP takes a kernel here only as a const void*"
            yield Edit("kernel-pointer", file, kernel[0], f"(const void*){TOKEN}", message)


def _dispatches(file: File) -> Iterator[Edit]:
    for index in file.uses(r"AT_DISPATCH_\w+"):
        for argument in file.arguments(index + 1) if file.word(index + 1) == "(" else []:
            if argument and file.tokens[argument[0]].kind is Kind.LITERAL:
                break
            if file.words(argument[-3:]) == ["type", "(", ")"] and file.before(argument[-3]) in (".", "->"):
                message = "torch's dispatch macros take scalar_type(), and no longer type()"
                yield Edit("torch-api", file, argument[-3], "scalar_type", message)


def _thc_state(file: File) -> Iterator[Edit]:
    for index in file.uses("THCState"):
        if file.has(index - 1, "extern", "THCState", "*") and file.word(index + 3) == ";":
            yield Edit("torch-api", file, index, "", "torch has no THCState any more")
            yield from (Edit("torch-api", file, index + offset, "") for offset in (-1, 1, 2, 3))
    for index in file.uses("THCState_getCurrentStream"):
        if file.word(index + 1) == "(" and file.word(index + 3) == ")":
            message = "THCState_getCurrentStream is now at::cuda::getCurrentCUDAStream"
            yield Edit("torch-api", file, index, "at::cuda::getCurrentCUDAStream", message)
            yield Edit("torch-api", file, index + 2, "")


def qualifier_macros(program: Program, build: Build) -> Iterator[Edit]:
    """nvcc lets a macro stand for `__device__` in the device pass alone. clang checks a kernel's calls in both."""
    for name in program.device_words & program.defined.keys():
        macros = [each for each in program.defined[name] if each.is_macro]
        in_device_pass = [
            each for each in macros if any(view.reach(each.file, each.head[0]) for view in build.devices.values())
        ]
        if not any(program.device_words.intersection(each.file.words(each.body)) for each in in_device_pass):
            continue
        for macro in set(macros) - set(in_device_pass):
            file = macro.file
            if build.host.reach(file, macro.head[0]) is not Reach.NEVER and program.device_words.isdisjoint(
                file.words(macro.body)
            ):
                message = f"clang needs {name} to stand for __device__ in the host pass too"
                yield Edit("cuda-arch", file, macro.head[-1], f"{TOKEN} CUDA_PORT_HOST_DEVICE", message)
