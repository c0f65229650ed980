"""The launcher takes apart the jobs of clang's new offload driver, whose linker wrapper generates the device code."""

import pytest

from planner.steps.compile.jobs import list_jobs
from planner.steps.compile.splitting import split
from tests.compile.workbench import HIP_PRELUDE, OFF, ClangWorkbench
from tests.tools import HOME

FLAGS = "-nogpuinc -nogpulib -O2 -fPIC -c kernel.hip -o kernel.o"
ONE, TWO = "--offload-arch=gfx90a", "--offload-arch=gfx90a --offload-arch=gfx1100"
COMPILERS = {
    # The linker is release 22's, which cannot read this one's bitcode.
    "23": "clang++ -fno-offload-lto",
    "23_with_the_old_driver": "clang++ --no-offload-new-driver",
    "22": "$CXX --offload-new-driver",
}


@pytest.fixture
def bench(tmp_path):
    made = ClangWorkbench(tmp_path)
    made.write({"kernel.hip": HIP_PRELUDE + "__global__ void kernel(int *x) { *x = 1; }\n"})
    return made


@pytest.mark.parametrize("compiler", COMPILERS.values(), ids=COMPILERS)
def test_a_further_gpu_compiles_only_its_own_code_into_the_compilers_object(bench, compiler):
    compile = f"{compiler} {FLAGS}"
    assert bench.run(f"{compile} {ONE} && {compile} {TWO}").passes == ["gfx90a", "host", "gfx1100"]
    assert bench.agrees_with_the_compiler(f"{compile} {TWO}")
    compressed = f"{compile} {TWO} --offload-compress"
    assert bench.run(compressed).passes == []
    assert bench.agrees_with_the_compiler(compressed)


def test_a_hit_generates_no_code_and_another_linker_misses(bench):
    """The wrapper is a script that notes each run, and so has the linker that lies beside it."""
    real, noted = HOME / "clang-22/bin", bench.root / "runs"
    script = f'#!/bin/sh\necho "$*" >> {noted}\nexec {real}/clang-linker-wrapper "$@"\n'
    bench.write({"tools/clang-linker-wrapper": script, "tools/ld.lld": "#!/bin/sh\n"})
    command = f"chmod +x tools/* && {COMPILERS['22']} -Btools/ {FLAGS}"

    def generated():
        runs = [line for line in noted.read_text().splitlines() if "--dry-run" not in line]
        return [line.count("--should-extract") for line in runs]

    bench.run(f"{command} {ONE} && {command} {TWO} && {command} {TWO}")
    assert generated() == [1, 1]
    bench.write({"tools/ld.lld": "#!/bin/sh\n# another\n"})
    assert bench.run(f"{command} {ONE}").passes == ["gfx90a"]


def test_clang_23s_own_default_is_split_by_target(bench, monkeypatch):
    monkeypatch.chdir(bench.source)
    monkeypatch.setenv("PATH", bench.env["PATH"])
    parts = split(list_jobs(f"clang++ {FLAGS} {TWO}".split(), bench.root).jobs, bench.root)
    for compile, _packager, wrapper in parts.devices:
        assert "-emit-llvm-bc" in compile.argv
        assert [word for word in wrapper.argv if "gfx" in word] == [f"--should-extract={compile.pass_name}"]
    assert [compile.pass_name for compile, *_ in parts.devices] == ["gfx1100", "gfx90a"]
    assert {job.program for job in parts.bundling} == {"clang-offload-bundler"}


def test_spir_v_goes_to_the_compiler_as_it_is(bench):
    command = f"clang++ {FLAGS} --offload-arch=amdgcnspirv --cuda-device-only -emit-llvm"
    assert "not cached: kernel.hip: spirv64-amd-amdhsa is no GPU that the cache knows" in bench.run(command).log
    assert bench.agrees_with_the_compiler(command)
    with_a_gpu = f"clang++ {FLAGS} {ONE} --offload-arch=amdgcnspirv"
    code, log = bench.attempt(with_a_gpu)
    assert (code, "Traceback" in log) == (bench.attempt(with_a_gpu, env=OFF)[0], False)


def test_rocms_headers_under_its_real_folder_do_not_tie_device_code_to_one_python(bench):
    """hipcc names /opt/rocm-7.2.0, and the build knows /opt/rocm."""
    real = (bench.root / "rocm").rename(bench.root / "rocm-7.2.0")
    (bench.root / "rocm").symlink_to(real)
    bench.write({"../../rocm/include/runtime.h": f"{HIP_PRELUDE}#ifdef HAVE_UNISTD_H\n#endif\n"})
    bench.write({"kernel.hip": "#include <Python.h>\n#include <runtime.h>\n__global__ void kernel() {}\n"})
    bench.write({"../../rocm/include/crypt.h": ""})  # Python 3.8 includes it, and clang's sysroot has none.
    include = "-I$($PYTHON -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')"
    command = f"{COMPILERS['23']} {FLAGS} {ONE} {include} -I{real}/include"
    passes = [bench.run(command, python=python, env={"PYTHON": python}).passes for python in bench.pythons]
    assert passes == [["gfx90a", "host"], ["host"]]


def test_another_python_finds_device_code_without_the_preprocessor_unless_its_torch_differs(bench):
    """Each Python has torch in a folder of its own."""
    bench.write({"kernel.hip": f"#include <torch.h>\n{HIP_PRELUDE}__global__ void kernel(int *x) {{ *x = VALUE; }}\n"})
    include = "-I$($PYTHON -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')"
    command = f"{COMPILERS['23']} {FLAGS} {TWO} {include} -I$SITE/torch/include"
    compiled, readings = [], []
    for number, (python, value) in enumerate(zip([*bench.pythons, bench.pythons[1]], [1, 1, 2], strict=True)):
        site = bench.root / str(number) / "site-packages"
        bench.write({site / "torch/__init__.py": "", site / "torch/include/torch.h": f"#define VALUE {value}\n"})
        env = {"PYTHON": python, "SITE": str(site), "PYTHONPATH": str(site)}
        compiled.append(bench.run(command, python=python, env=env).passes)
        readings.append(len(bench.readings()))
        assert bench.agrees_with_the_compiler(command, env, python=python)
    assert compiled == [["gfx1100", "gfx90a", "host"], [], ["gfx1100", "gfx90a", "host"]]
    assert readings == [3, 4, 5]
