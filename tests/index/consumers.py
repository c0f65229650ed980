"""The people who install: each has an empty home, and is given only what `plan use` prints."""

import os
import re
import subprocess
import sys
import venv
from dataclasses import dataclass, field
from pathlib import Path

import pip

from tests.index.artifacts import TORCH, UNPLANNED, wheel

PYTHON = f"3.{sys.version_info.minor}"
TAG = f"cp3{sys.version_info.minor}-cp3{sys.version_info.minor}-linux_x86_64"
CONDA_BUILD = f"rocm7.2_torch2.13.0_py3{sys.version_info.minor}_0"


def write_matrix(
    url, more="", *, rocm="7.2", torch="2.13.0", gpus="gfx90a, gfx942", saxpy='version = "1.0"', axes="", upload="index"
):
    Path("matrix.toml").write_text(f"""
[matrix]
rocm = "{rocm}"
torch = "{torch}"
python = ["{PYTHON}"]
gpus = "{gpus}"
{axes}
[index]
url = "{url}"
upload = "{upload}"
[packages.saxpy]
{saxpy}
{more}
""")


def torch_build(url, version=TORCH):
    return f'[[torch-builds]]\nversion = "{version}"\npython = ["{PYTHON}"]\nindex = "{url}"\n'


def plain_index(folder, files):
    """Somebody else's index: the server's folder listings are its pages."""
    for name, version, *requires in files:
        wheel(folder / name, name, version, requires=requires, built=None, payload=folder.parts[-1].encode())


def built(name, version, *requires):
    return wheel(Path("wheelhouse"), name, version, tag=TAG, requires=requires, payload=b"ours", built=UNPLANNED)


def printed(cli, *arguments):
    result = cli("use", *arguments)
    assert result.code == 0, result.err
    return result.out


@dataclass
class Consumer:
    """A user with an empty environment, whose default index is a decoy."""

    folder: Path
    decoy: str
    tool: object
    variables: dict = field(default_factory=dict)

    def __post_init__(self):
        venv.create(self.folder / ".venv", symlinks=True)
        (self.folder / "bin").mkdir()
        (self.folder / "lib").mkdir()
        (self.folder / "lib/pip").symlink_to(Path(pip.__file__).parent)
        script = self.folder / "bin/pip"
        script.write_text('#!/bin/sh\nPYTHONPATH="$HOME/lib" exec "$VIRTUAL_ENV/bin/python" -m pip "$@"\n')
        script.chmod(0o755)

    @property
    def conda_prefix(self):
        """Where both conda and pixi install."""
        return self.folder / ".pixi/envs/default"

    def run(self, *command):
        env = {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "VIRTUAL_ENV": str(self.folder / ".venv"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": self.decoy,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_INPUT": "1",
            "UV_DEFAULT_INDEX": self.decoy,
            "UV_PYTHON_DOWNLOADS": "never",
            "POETRY_KEYRING_ENABLED": "false",
            "CONDA_PKGS_DIRS": str(self.folder / "pkgs"),
            "CONDA_NOTIFY_OUTDATED_CONDA": "false",
            "CONDA_NUMBER_CHANNEL_NOTICES": "0",
            **self.variables,
        }
        return subprocess.run(
            command, cwd=self.folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    def install(self, installer, text):
        return getattr(self, f"_{installer}")(text)

    def installed(self):
        """Each wheel's version, and the index that it came from."""
        site = self.folder / f".venv/lib/python{PYTHON}/site-packages"
        found = (path.stem.split("-") for path in site.glob("*.dist-info"))
        return {name.replace("_", "-"): (version, (site / name / "data").read_text()) for name, version in found}

    def _pip(self, text):
        return self.run("sh", "-c", text)

    def _requirements(self, text):
        (self.folder / "requirements.txt").write_text(text)
        first = re.findall(r"^#   (pip .*)", text, re.MULTILINE)
        return self._pip(" && ".join([*first, "pip install -r requirements.txt"]))

    def _uv(self, text):
        (self.folder / "pyproject.toml").write_text(text)
        return self.run(self.tool("uv"), "sync")

    def _poetry(self, text):
        # A primary source is the only way to give Poetry another default index.
        default = f'[[tool.poetry.source]]\nname = "default"\nurl = "{self.decoy}"\npriority = "primary"\n'
        (self.folder / "pyproject.toml").write_text(text + default)
        return self.run(self.tool("poetry"), "install")

    def _conda(self, text):
        (self.conda_prefix / "conda-meta").mkdir(parents=True, exist_ok=True)
        (self.conda_prefix / "conda-meta/history").touch()
        folder = Path(self.tool("conda")).parent
        return self.run("sh", "-c", f'PATH="{folder}:$PATH"\n{text.strip()} --yes --prefix {self.conda_prefix}')

    def _pixi(self, text):
        (self.folder / "pixi.toml").write_text(text)
        return self.run(self.tool("pixi"), "install")

    def _cmake(self, text):
        (self.folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.24)\nproject(app NONE)\n{text}")
        return self.run(self.tool("cmake"), "-B", "build")
