"""Facts about ROCm, PyTorch and GPUs, read from the files in data/."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from planner.catalog.amd import Amd
from planner.catalog.gpus import Gpu, GpuNames
from planner.model.gpu import GpuTarget
from planner.model.label import series
from planner.model.python import Python

PRESETS = Path(__file__).parent / "presets"
_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class TorchBuild:
    """A ROCm torch that an index serves, or that is installed somewhere."""

    version: Version
    """With its label: 2.13.0+rocm7.2."""
    rocm: Version
    pythons: frozenset[Python]
    index: str | None
    """None if it is on no index."""
    gpus: tuple[str, ...] | None = None
    """The targets that it has kernels for, if they differ from those in `Facts`."""
    image: str | None = None
    """The image in which it is installed."""
    confirmed: bool = True
    """False if only its name says that the index has it."""

    @cached_property
    def torch(self) -> Version:
        return Version(self.version.public)


@dataclass(frozen=True)
class Facts:
    """What holds for one torch release on one ROCm."""

    cxx11_abi: bool | None
    """None where no source settles it."""
    cxx_standard: int
    backend: Literal["setuptools", "scikit-build-core"]
    triton: str
    layout: Literal["bundled", "sdk"]
    sdk_index: str | None
    hip_major: int
    image: str
    image_gigabytes: int
    """About what that image takes on disk."""
    gpus: tuple[str, ...]
    headers: tuple[str, ...]
    tools: Mapping[str, str]


@dataclass(frozen=True)
class TorchCompile:
    least_hours: int
    most_hours: int
    targets: int


@dataclass(frozen=True)
class HostedRunner:
    minutes: int
    private_cores: int
    public_cores: int


@dataclass(frozen=True, eq=False)
class Catalog:
    index: str
    builds: tuple[TorchBuild, ...]
    """What upstream published."""
    expected_builds: tuple[TorchBuild, ...]
    """What it probably published."""
    amd: Amd
    companions: Mapping[Version, Mapping[str, str]]
    rocm_series: tuple[Version, ...]
    hip: Mapping[Version, Version]
    shared_hip: SpecifierSet
    gpus: Mapping[str, Gpu]
    gpu_names: GpuNames
    presets: Path
    fingerprinted_presets: Path
    torch_compile: TorchCompile
    hosted_runner: HostedRunner
    rules: tuple[Mapping[str, Any], ...]
    cibuildwheel_lacks: frozenset[Python]
    pytorch_git: str
    extension_tools: tuple[str, ...]
    torch_tools: tuple[str, ...]
    torch_libraries: tuple[str, ...]
    rocm_libraries: tuple[str, ...]
    torch_system_libraries: tuple[str, ...]
    sdk_packages: tuple[str, ...]
    amd_packages: tuple[str, ...]

    @cached_property
    def companion_names(self) -> frozenset[str]:
        return frozenset(name for companions in self.companions.values() for name in companions)

    def facts(self, torch: Version, rocm: Version, *, for_extension: bool = False) -> Facts:
        return _facts(self, Version(torch.base_version), rocm, for_extension)

    def is_upstreams(self, version: Version) -> bool:
        """Whether a version has a label of upstream's kind: two numbers and no more, or one that upstream has used."""
        return bool(re.fullmatch(r"rocm\d+\.\d+", version.local or "")) or any(
            build.version.local == version.local and series(build.torch) == series(version) for build in self.builds
        )

    def is_flat(self, index: str) -> bool:
        """Whether an index is one of AMD's that are a folder of files, with no page for each project."""
        return any(channel.flat and index.startswith(channel.index.partition("{")[0]) for channel in self.amd.channels)

    def is_amds(self, index: str) -> bool:
        return any(index.startswith(channel.index.partition("{")[0]) for channel in self.amd.channels)

    def amd_folder(self, targets: Iterable[str]) -> str | None:
        """The one folder of AMD's indexes for each GPU family that serves all these targets."""
        folders = {self.gpus[processor(target)].amd_folder for target in targets}
        return folders.pop() if len(folders) == 1 else None

    def pythons(self, torch: Version) -> frozenset[Python]:
        """Those that upstream has for this release, or else for the last one before it."""
        known = [*self.builds, *self.expected_builds]
        earlier = [build for build in known if build.torch <= Version(torch.base_version)]
        return (earlier[-1] if earlier else known[0]).pythons

    def rocm_of_hip(self, hip: Version) -> Version | None:
        """The ROCm series of a HIP version such as 6.0.32830. None if several series use such numbers."""
        listed = self.hip.get(hip) or self.hip.get(series(hip))
        return listed or (None if hip in self.shared_hip else series(hip))


def processor(target: str) -> str:
    """A target without its feature suffixes."""
    return GpuTarget.parse(target).processor


@cache
def _facts(catalog: Catalog, torch: Version, rocm: Version, for_extension: bool) -> Facts:
    found: dict[str, Any] = {}
    tools: dict[str, str] = {}
    gpus: set[str] = set()
    headers: list[str] = []
    for rule in catalog.rules:
        if torch in SpecifierSet(rule.get("torch", "")) and rocm in SpecifierSet(rule.get("rocm", "")):
            found |= rule
            headers += rule.get("add-headers", ())
            tools |= rule.get("tools", {})
            gpus = gpus.union(rule.get("add-gpus", ())).difference(rule.get("drop-gpus", ()))
    if for_extension:
        found |= found.get("for-extensions", {})
    return Facts(
        cxx11_abi=None if found["cxx11-abi"] == "unknown" else found["cxx11-abi"],
        cxx_standard=found["cxx-standard"],
        backend=found["backend"],
        triton=found["triton"],
        layout=found["layout"],
        sdk_index=found.get("sdk-index"),
        hip_major=found["hip-major"],
        image=found["image"],
        image_gigabytes=found["image-gigabytes"],
        gpus=tuple(target for target in catalog.gpus if target in gpus),
        headers=tuple(headers),
        tools=tools,
    )


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_DATA / f"{name}.toml").read_text(encoding="utf-8"))


def _fields(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _gpu(table: Mapping[str, Any]) -> Gpu:
    return Gpu(
        products=tuple(table["products"]),
        compiler=Version(table.get("compiler", "0")),
        compiler_seen=Version(table.get("compiler-seen", "0")),
        libraries=tuple(map(SpecifierSet, table["libraries"])),
        features=tuple(table.get("features", ())),
        runs_as=table.get("runs-as"),
        same_instructions=table.get("same-instructions", False),
        amd_folder=table.get("amd-folder"),
    )


@cache
def load() -> Catalog:
    releases, platform = _read("releases"), _read("platform")
    builds = [
        TorchBuild(
            version=Version(f"{release['torch']}+rocm{rocm}"),
            rocm=Version(rocm),
            pythons=frozenset(map(Python.parse, release["python"])),
            index=f"{releases['index']}/rocm{rocm}",
            confirmed=release.get("confirmed", True),
        )
        for release in releases["release"]
        for rocm in release["rocm"]
    ]
    gpus = {target: _gpu(table) for target, table in _read("gpus").items()}
    return Catalog(
        index=releases["index"],
        builds=tuple(build for build in builds if build.confirmed),
        expected_builds=tuple(build for build in builds if not build.confirmed),
        amd=Amd.read(_read("amd")),
        companions={Version(release["torch"]): release["companions"] for release in releases["release"]},
        rocm_series=tuple(map(Version, platform["rocm"])),
        hip={Version(hip): Version(rocm) for hip, rocm in platform["hip"].items()},
        shared_hip=SpecifierSet(platform["shared-hip"]),
        gpus=gpus,
        gpu_names=GpuNames(gpus, {name: tuple(targets) for name, targets in _read("families").items()}),
        presets=PRESETS.resolve(),
        fingerprinted_presets=_DATA / "fingerprinted-presets.toml",
        torch_compile=TorchCompile(**_fields(platform["torch-compile"])),
        hosted_runner=HostedRunner(**_fields(platform["hosted-runner"])),
        rules=tuple(_read("facts")["rule"]),
        cibuildwheel_lacks=frozenset(map(Python.parse, platform["cibuildwheel-lacks"])),
        pytorch_git=platform["pytorch-git"],
        extension_tools=tuple(platform["extension-tools"]),
        torch_tools=tuple(platform["torch-tools"]),
        torch_libraries=tuple(platform["torch-libraries"]),
        rocm_libraries=tuple(platform["rocm-libraries"]),
        torch_system_libraries=tuple(platform["torch-system-libraries"]),
        sdk_packages=tuple(platform["sdk-packages"]),
        amd_packages=tuple(platform["amd-packages"]),
    )
