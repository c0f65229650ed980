"""Which of the wanted GPU targets a row can serve, and what to do about the others."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from planner.catalog.catalog import Catalog, TorchBuild, processor
from planner.model.gpu import GpuTarget
from planner.plan.model import Pair, Refusal
from planner.steps.port.rules.macros import OF_64_LANES


def of_published(catalog: Catalog, build: TorchBuild) -> tuple[str, ...] | None:
    """The targets that a torch has kernels for; None if nobody has said."""
    if build.gpus is not None:
        return build.gpus
    if any(str(known.version) == str(build.version) for known in catalog.builds):
        return catalog.facts(build.torch, build.rocm).gpus
    return None


@dataclass(frozen=True)
class Targets:
    """The targets of one row. An empty limit is no limit."""

    catalog: Catalog
    pair: Pair
    named: Sequence[str]
    """Those that the user asked for. If there are none, all that torch has are wanted."""
    in_torch: Sequence[str]
    in_package: Sequence[str]
    wrong_on_64_lanes: str | None
    """Why the package must not be built for such targets."""
    torch_is_self_built: bool
    package_allows: Callable[[TorchBuild], bool]

    @cached_property
    def kept(self) -> tuple[str, ...]:
        return tuple(target for target in self._wanted if target not in self._obstacles)

    @property
    def why_none(self) -> str:
        groups = _by_reason(self._obstacles).items()
        return "; ".join(f"{', '.join(targets)}: {reason}" for reason, targets in groups)

    @cached_property
    def overrides(self) -> dict[str, str]:
        """The value of HSA_OVERRIDE_GFX_VERSION for each GPU that is served only by another target's kernels.

        A GPU that was not named is listed only if it has the very instructions of one that was.
        """
        named, kept = _processors(self.named), _processors(self.kept)
        return {
            name: GpuTarget(gpu.runs_as).hsa_version
            for name, gpu in self.catalog.gpus.items()
            if gpu.runs_as is not None
            and gpu.runs_as in kept
            and (name in named or (gpu.same_instructions and gpu.runs_as in named))
            and not (name in kept and gpu.has_libraries(self.pair.rocm))
        }

    def notes(self) -> Iterator[str]:
        """A note on each target that is left out or doubtful."""
        left_out = {}
        for target in self._wanted:
            name = processor(target)
            if name in self.overrides:
                variable = f"HSA_OVERRIDE_GFX_VERSION={self.overrides[name]}"
                yield f"{name} runs the kernels of {self.catalog.gpus[name].runs_as}; set {variable} there"
            elif target in self._obstacles:
                left_out[target] = self._obstacles[target]
            elif self.named:
                yield from self._doubts(name)
        for reason, targets in _by_reason(left_out).items():
            yield f"{', '.join(targets)} {'is' if len(targets) == 1 else 'are'} left out: {reason}"

    @cached_property
    def _obstacles(self) -> dict[str, Refusal]:
        return {target: reason for target in self._wanted if (reason := self._obstacle(processor(target)))}

    @cached_property
    def _wanted(self) -> Sequence[str]:
        return self.named or self.in_torch or self.catalog.facts(self.pair.torch, self.pair.rocm).gpus

    def _obstacle(self, name: str) -> Refusal | None:
        gpu = self.catalog.gpus[name]
        if self.wrong_on_64_lanes and re.match(OF_64_LANES, name):
            return Refusal(self.wrong_on_64_lanes)
        if not _allows(self.in_package, name):
            limit = f"the package supports only {', '.join(self.in_package)}"
            (remedy,) = self._by_override(name) or ["name only those in `gpus`"]
            return Refusal(f"{limit} ({remedy})")
        if self.pair.rocm < gpu.compiler:
            return Refusal(f"ROCm {self.pair.rocm} cannot compile for it ({self._remedy(name)})")
        if not _allows(self.in_torch, name):
            return Refusal(f"the torch built against has no kernels for it ({self._remedy(name)})")
        return None

    def _doubts(self, name: str) -> Iterator[str]:
        gpu = self.catalog.gpus[name]
        if self.pair.rocm < gpu.compiler_seen:
            yield f"{name} is not known to compile before ROCm {gpu.compiler_seen}; the preflight tries it"
        if not gpu.has_libraries(self.pair.rocm):
            yield (
                f"{name} compiles, but this ROCm's math libraries have no kernels for it, so the first matmul fails "
                f"({self._remedy(name)})"
            )

    def _remedy(self, name: str) -> str:
        """The cheap ways to serve a GPU, or else a compile of torch on a ROCm whose math libraries have it."""
        gpu, catalog = self.catalog.gpus[name], self.catalog
        if self.torch_is_self_built and gpu.has_libraries(self.pair.rocm):
            return "add it to `gpus` of [packages.torch]"
        known = filter(self.package_allows, (*catalog.builds, *catalog.expected_builds))
        usable = [build for build in known if gpu.has_libraries(build.rocm)]
        having = [build for build in usable if name in catalog.facts(build.torch, build.rocm).gpus]
        ways = self._by_override(name)
        if having:
            ways.append(f"use {self._closest(having)}")
        if ways:
            return ", or ".join(ways)
        if gpu.has_libraries(self.pair.rocm):
            return "compile torch for it with [packages.torch]"
        if usable:
            return f"compile torch for it with [packages.torch], and use {self._closest(usable)}"
        return "no ROCm that this version of the package builds with serves it; take it out of `gpus`"

    def _by_override(self, name: str) -> list[str]:
        """How to run it on the kernels of another target, if there is one that the row can serve."""
        other = self.catalog.gpus[name].runs_as
        if other is None or not (_allows(self.in_torch, other) and _allows(self.in_package, other)):
            return []
        return [f"add {other} to `gpus`, and set HSA_OVERRIDE_GFX_VERSION={GpuTarget(other).hsa_version} where it runs"]

    def _closest(self, builds: Sequence[TorchBuild]) -> str:
        """The first with this torch or a newer one, or else the newest."""
        build = next((build for build in builds if build.torch >= self.pair.torch), builds[-1])
        return f'rocm = "{build.rocm}" and torch = "{build.torch}"'


def _by_reason(reasons: Mapping[str, Refusal]) -> dict[Refusal, list[str]]:
    groups: dict[Refusal, list[str]] = {}
    for target, reason in reasons.items():
        groups.setdefault(reason, []).append(target)
    return groups


def _processors(targets: Iterable[str]) -> set[str]:
    return set(map(processor, targets))


def _allows(limit: Sequence[str], name: str) -> bool:
    return not limit or name in _processors(limit)
