"""The programs from conda-forge that tests give our files to. Run as a module, it installs them."""

from pathlib import Path

from planner.build.conda_tool import ensure

HOME = Path.home() / ".cache/rocm-planner-tests"
ENVIRONMENTS = {
    "programs": [
        "act",
        "actionlint",
        "conda",
        "conda-build",
        "git",
        "minio-server",
        "patch",
        "patchelf",
        "shellcheck",
        "zstd",
    ],
    "oldest-python": ["python=3.8", "pip"],
    "web": ["nginx", "nodejs"],
    "pixi": ["pixi"],
    "rattler-build": ["rattler-build"],
    "smithy": ["conda-smithy"],
    # There is no build yet of the other programs that clang 23 runs for HIP.
    "clang-23": ["clangxx=23"],
    "clang-22": ["clangxx=22", "clang-tools=22", "lld=22", "llvm-tools=22"],
}
FOLDERS = [HOME / name / "bin" for name in ENVIRONMENTS]

if __name__ == "__main__":
    for name, specs in ENVIRONMENTS.items():
        ensure(HOME / name, specs)
