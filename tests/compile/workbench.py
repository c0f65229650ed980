"""A source folder and a cache, in which tests run compilers through the launcher."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from planner.steps.compile import readings
from tests.tools import HOME

DRIVER = Path(__file__).with_name("driver.py")
OFF = {"PLAN_COMPILE_CACHE_SIZE": "0"}
HIP_PRELUDE = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
"""
"""All that a kernel needs of HIP's headers, which would take seconds for each pass."""


def _compiles(log):
    return re.findall(r"(?m)progress: \S+ (.*): compiled (.*)$", log)


def compiled_files(log):
    """From the name of each file that was really compiled to its passes, as the progress lines give them."""
    files = {}
    for source, passes in _compiles(log):
        files.setdefault(Path(source).name, []).extend(passes.split(", "))
    return files


@dataclass
class Compile:
    log: str

    @property
    def passes(self):
        """Those that were really compiled, in order."""
        return [name for _, passes in _compiles(self.log) for name in passes.split(", ")]


class Workbench:
    """With this machine's GCC. The folder `rocm` only lets the launcher start."""

    env = MappingProxyType({"PATH": os.environ["PATH"]})

    def __init__(self, root, folder="work"):
        self.root, self.source, self.cache = root, root / folder / "source", root / "cache"
        self.source.mkdir(parents=True)
        (root / "rocm/bin").mkdir(parents=True, exist_ok=True)
        (root / "rocm/bin/hipcc").touch()

    def write(self, files):
        for name, text in files.items():
            (self.source / name).parent.mkdir(parents=True, exist_ok=True)
            (self.source / name).write_text(text)

    def read(self, name):
        return (self.source / name).read_bytes()

    def entries(self):
        """Those that hold a pass."""
        return sorted(set(self.cache.glob("compiled/*/*/*.zip")) - set(self.readings()))

    def readings(self):
        return sorted(self.cache.glob(f"compiled/*/*/*{readings.SUFFIX}.zip"))

    def start(self, command, env=(), python=sys.executable):
        own = {"PLAN_CACHE": str(self.cache), "ROCM_PATH": str(self.root / "rocm")}
        return subprocess.Popen(
            [python, "-B", DRIVER, command],
            cwd=self.source,
            env={**self.env, **own, **dict(env)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def attempt(self, command, **options):
        with self.start(command, **options) as process:
            log = process.communicate()[0]
        return process.returncode, log

    def run(self, command, **options):
        code, log = self.attempt(command, **options)
        assert code == 0, log
        return Compile(log)

    def agrees_with_the_compiler(self, command, env=(), **options):
        objects = {path: path.read_bytes() for path in self.source.glob("*.o")}
        self.run(command, env={**dict(env), **OFF}, **options)
        return objects and objects == {path: path.read_bytes() for path in self.source.glob("*.o")}

    def headers(self):
        return sorted(self.cache.glob("precompiled/*/*.pch"))

    def list_sources(self, *names, folders=()):
        """The command with which setuptools tells the launcher of these."""
        extension = f"Extension('a', {[*names]}, {list(map(str, folders))})"
        self.write({"setup.py": f"from setuptools import *\nsetup(name='a', ext_modules=[{extension}])"})
        return f"{sys.executable} setup.py --name"


class ClangWorkbench(Workbench):
    """With conda-forge's clang 23 as `clang++`, and its clang 22 as `$CXX`."""

    env = MappingProxyType(
        {"PATH": f"{HOME}/clang-23/bin:{HOME}/clang-22/bin:{os.environ['PATH']}", "CXX": "clang++-22"}
    )
    pythons = (sys.executable, f"{HOME}/oldest-python/bin/python")
