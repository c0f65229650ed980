"""Parts compile each pass once between them, and leave nothing for the whole build."""

import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.compile.workbench import HIP_PRELUDE, ClangWorkbench, Workbench, compiled_files

HIP = "clang++ -nogpuinc -nogpulib --no-offload-new-driver -fPIC --offload-arch=gfx90a --offload-arch=gfx1100"


def in_parts(root, workbench, files, command, count, env=()):
    """Each part has a folder and a cache of its own. Gives how often each pass was compiled, and the last build."""
    benches = [workbench(root / str(number)) for number in range(count + 1)]
    last, counts = benches[0], Counter()
    for number, bench in enumerate(benches):
        bench.write(files)
        if number:
            log = bench.run(command(bench), env={"PLAN_PART": f"{number}/{count}", **dict(env)}).log
            assert log.endswith(f"part {number}/{count} is in the compile cache\n")
            counts.update((name, one) for name, passes in compiled_files(log).items() for one in passes)
            if bench.cache.exists():
                shutil.copytree(bench.cache, last.cache, dirs_exist_ok=True)
    assert last.run(command(last), env=env).passes == []
    return counts, last


def test_the_passes_of_setuptools_sources_are_shared_and_a_probe_runs_in_every_part(tmp_path):
    kernels = {f"{name}.hip": f"{HIP_PRELUDE}__global__ void {name}() {{}}\n" for name in "ab"}
    files = {**kernels, "c.cpp": "int c;\n", "probe.c": "int main() { return 0; }\n"}

    def command(bench):
        probe = "cc -c probe.c -o probe.obj && cc probe.obj -o probe && ./probe"
        steps = [f"{HIP} -c a.hip", "c++ -shared a.o -o a.so", f"{HIP} -c b.hip", "c++ -c c.cpp", "nm c.o"]
        return " && ".join([probe, bench.list_sources(*kernels, "c.cpp"), *steps])

    counts, last = in_parts(tmp_path, ClangWorkbench, files, command, 3)
    once = [(name, one) for name in kernels for one in ("gfx90a", "gfx1100", "host")]
    assert counts == {**dict.fromkeys([*once, ("c.cpp", "host")], 1), ("probe.c", "host"): 3}
    assert last.agrees_with_the_compiler(command(last))


def test_a_part_goes_through_every_module_of_a_real_setup_py(tmp_path):
    setup = "from setuptools import *\nsetup(name='a', ext_modules=[Extension(n, [n + '.c']) for n in 'abc'])\n"
    files = {"setup.py": setup, **{f"{name}.c": f"int {name};\n" for name in "abc"}}
    counts, _ = in_parts(tmp_path, Workbench, files, lambda _: f"{sys.executable} setup.py build_ext", 4)
    assert counts == {(f"{name}.c", "host"): 1 for name in "abc"}


@pytest.mark.parametrize("failure", ["false", "cc -c a.c"])
def test_a_part_that_fails_before_its_last_file_is_a_failure(bench, failure):
    bench.write({"a.c": "int a = missing;\n", "b.c": ""})
    code, log = bench.attempt(f"{bench.list_sources('a.c', 'b.c')} && {failure}", env={"PLAN_PART": "1/1"})
    assert (code, "is in the compile cache" in log) == (1, False)


CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.21)
project(a C)
include(CheckCSourceRuns)
check_c_source_runs("int main() { return 0; }" RUNS)
add_library(helper helper.c)
add_executable(tool tool.c)
target_link_libraries(tool helper)
add_custom_command(OUTPUT generated.h COMMAND tool > generated.h)
add_library(first SHARED a.c b.c generated.h)
target_include_directories(first PRIVATE ${CMAKE_BINARY_DIR})
target_compile_definitions(first PRIVATE RUNS=${RUNS})
# As FindHIP does it, so that the object waits for the library `first`.
add_custom_command(OUTPUT c.o COMMAND cc -fPIC -c ${CMAKE_SOURCE_DIR}/c.c -o c.o)
add_library(second SHARED c.o "d d.c")
target_link_libraries(second first)
add_executable(program main.c)
target_link_libraries(program second)
"""


def test_under_cmake_only_the_builds_own_tools_are_compiled_twice(tmp_path, tool):
    uses_the_tool = '#include "generated.h"\nint {} = GENERATED + RUNS;\n'
    files = {"CMakeLists.txt": CMAKE_LISTS, "a.c": uses_the_tool.format("a"), "b.c": uses_the_tool.format("b")}
    files |= {"c.c": "int c;\n", "d d.c": "int d;\n", "main.c": "int main() { return 0; }\n"}
    files["helper.c"] = 'const char *text = "#define GENERATED 1";\n'
    files["tool.c"] = "#include <stdio.h>\nextern const char *text;\nint main() { puts(text); return 0; }\n"
    env = {"PATH": f"{Path(tool('ninja')).parent}:{os.environ['PATH']}"}
    command = f"{tool('cmake')} -GNinja -Bbuild && {tool('cmake')} --build build -j 2 && build/program"
    counts, _ = in_parts(tmp_path, Workbench, files, lambda _: command, 3, env)
    tools = [counts.pop((name, "host")) for name in ("helper.c", "tool.c")]
    assert min(tools) > 1
    assert counts == {(name, "host"): 1 for name in ("a.c", "b.c", "c.c", "d d.c", "main.c")}
