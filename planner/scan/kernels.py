"""What a package's C++ and CUDA files would stumble on. The verdicts are those of the build's own review."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from planner.steps.port import files
from planner.steps.port.cpp.definitions import Macro
from planner.steps.port.cpp.program import Program
from planner.steps.port.findings import PortFinding
from planner.steps.port.review import review
from planner.steps.port.rules import code as rules
from planner.steps.port.scripts import Scripts
from planner.steps.port.session import counts_on_hipify
from planner.steps.port.views import Flags, Views
from planner.steps.source.folder import is_hipified, source_files

_FOLLOWED_BY_HIPIFY = ("", ".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".in", ".hpp")


def findings(
    source: Path, folder: Path, scripts: Scripts, gpus: Sequence[str], accept: Collection[str]
) -> Iterator[PortFinding]:
    """Those in the package's `folder`, and in what it includes from the rest of `source`."""
    program = _program(source, folder, scripts)
    views = Views(program, _flags(scripts), gpus)
    yield from review(views, accept, is_hipified=counts_on_hipify(scripts, source)).findings
    yield from _name_clashes(program)
    yield from _supplied(program)


def _program(source: Path, folder: Path, scripts: Scripts) -> Program:
    """Neither the list of sources nor the include path is known without running setup.py."""
    paths = [path for path in source_files(source, project=source) if path.suffix in files.SUFFIXES and path.is_file()]
    paths = [path for path in paths if not is_hipified(path)]
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.name].append(path)

    def find(header: str) -> list[Path]:
        ending = "/" + re.sub(r"^(\.\.?/)+", "", header)
        return [path for path in by_name[PurePosixPath(header).name] if str(path).endswith(ending)]

    own = [path for path in files.own_files(folder, paths) if path.suffix != ".hip" or scripts.knows_rocm]
    return files.read_program(source, [path for path in own if path.suffix in files.SOURCE_SUFFIXES] or own, find)


def _flags(scripts: Scripts) -> Flags:
    """Any word of a script may be a macro that it defines. One that it gives a single number is taken to have it."""
    macros: dict[str, Macro | None] = {mention.match[1]: None for mention in scripts.mentions(r"(?:-D|\b)(\w+)")}
    values = defaultdict(set)
    for mention in scripts.mentions(r"-D(\w+)=(\w*)"):
        values[mention.match[1]].add(mention.match[2])
    macros.update({name: Macro(None, tuple(given)) for name, given in values.items() if given == {"64"}})
    return {name: macro for name, macro in macros.items() if not name.startswith("__") and name != "USE_ROCM"}


def _name_clashes(program: Program) -> Iterator[PortFinding]:
    names = {file.name for file in program.sources}
    for name in names:
        twin = name.removesuffix("_cuda.cu") + ".cpp"
        if name.endswith("_cuda.cu") and twin in names:
            yield PortFinding("hipify-mirror", name, 1, True, f"hipify may give this file and {twin} one object's name")


def _supplied(program: Program) -> Iterator[PortFinding]:
    """What the port's headers and its mirror see to, with no edit."""
    for file, index in program.uses(rules.SUPPLIED_NAMES):
        yield PortFinding("cuda-names", file.name, file.line(index), True, f"HIP has no {file.word(index)}")
    for file in program.files:
        for index, header in file.headers.items():
            if (file, index) in program.included and Path(header).suffix not in _FOLLOWED_BY_HIPIFY:
                yield PortFinding(
                    "hipify-mirror", file.name, file.line(index), True, f"hipify would leave {header} behind"
                )
