"""The ROCm torch and the AMD GPUs of this machine."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from planner.model.gpu import GpuTarget
from planner.model.python import Python

TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
"""Where the kernel's driver lists the GPUs, whether or not ROCm is installed."""

_SECONDS = 60
_ASK_TORCH = """
import json, sys, sysconfig, torch
from importlib.metadata import distributions
listed = [found.version for found in distributions(name="torch")]
print(json.dumps({
    "version": (listed or [torch.__version__])[0],
    "hip": torch.version.hip,
    "rocm": getattr(torch.version, "rocm", None),
    "python": [sys.version_info.minor, bool(sysconfig.get_config_var("Py_GIL_DISABLED"))],
}))
"""


@dataclass(frozen=True)
class LocalTorch:
    version: Version
    """As pip knows it."""
    hip: Version
    rocm: Version | None
    """torch states it from 2.10."""
    python: Python


def local_torch() -> LocalTorch | None:
    """That of the Python on PATH, which is the one that a build on the host uses. None if it has no ROCm torch."""
    python = shutil.which("python") or shutil.which("python3")
    lines = _output(python, "-c", _ASK_TORCH).splitlines() if python else []
    with suppress(IndexError, ValueError):
        told = json.loads(lines[-1])
        if told["hip"]:
            rocm = _release(told["rocm"]) if told["rocm"] else None
            return LocalTorch(Version(told["version"]), _release(told["hip"]), rocm, Python(*told["python"]))
    return None


def local_gpus() -> list[str]:
    """Their processors. rocminfo is asked first, since it works under WSL too, and heeds HSA_OVERRIDE_GFX_VERSION."""
    found = re.findall(r"^\s*Name:\s+(gfx[0-9a-z-]+)\s*$", _output("rocminfo"), flags=re.M) or _known_to_the_kernel()
    return list(dict.fromkeys(found))


def _known_to_the_kernel() -> list[str]:
    numbers = []
    for file in sorted(TOPOLOGY.glob("*/properties")):
        with suppress(OSError):  # A container may read only the nodes of its own GPUs.
            numbers += re.findall(r"^gfx_target_version ([1-9]\d*)$", file.read_text(), flags=re.M)
    return [GpuTarget.from_number(int(number)).processor for number in numbers]


def _release(text: str) -> Version:
    """Without the commit that follows, as in 6.4.43482-0f2d60242."""
    return Version(Version(text.partition("-")[0]).base_version)


def _output(*command: str) -> str:
    """Empty if the program is missing or hangs. It runs outside the project, which may have a `torch` folder."""
    try:
        return subprocess.run(command, cwd="/", capture_output=True, errors="replace", timeout=_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
