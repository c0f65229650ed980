"""GPUs, and the names that people and tools give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from planner.model.gpu import GpuTarget

_TARGET = re.compile(r"\bgfx ?(\d[0-9a-f]{2,3}(?::[^\s,)\]]*)?)(?![\w])")
_VARIANT = re.compile(r"\bgfx ?\d[0-9a-f]{2,3}-(?!(?:all|dcgpu|dgpu|igpu)\b)[a-z]+")
"""Such as gfx1250-strict, which does not load gfx1250's code. The other suffixes are those of AMD's families."""
_PRINTED_AROUND = re.compile(r"^(?:[a-z\d\[\] ]+: +)*(?:cuda:\d+ )?| : \w+$")
"""A tool's caption, and ComfyUI's device and allocator: `Device: cuda:0 AMD Radeon RX 7900 XTX : native`."""
_FILLER = re.compile(
    r"\((tm|r)\)|\b(amd|ati|instinct|radeon|ai pro|pro|graphics|series|gpu|oam|vf|hf|\d+ ?gb)\b|\brx", re.ASCII
)
_BETWEEN_NAMES = re.compile(r"[()\[\],/]|\b(?:w|with)\b")


@dataclass(frozen=True)
class Gpu:
    """data/gpus.toml explains each field."""

    products: tuple[str, ...]
    compiler: Version
    compiler_seen: Version
    libraries: tuple[SpecifierSet, ...]
    features: tuple[str, ...]
    runs_as: str | None
    same_instructions: bool
    amd_folder: str | None

    def has_libraries(self, rocm: Version) -> bool:
        return any(rocm in versions for versions in self.libraries)


@dataclass(frozen=True, eq=False)
class GpuNames:
    gpus: Mapping[str, Gpu]
    families: Mapping[str, tuple[str, ...]]

    def targets(self, text: str) -> list[GpuTarget]:
        """The targets of a family such as `gfx110X-dgpu`, or the one that `text` names."""
        name = text.strip().lower().replace("_", "-")
        family = self._families.get(name) or self._families.get(f"{name}-all")
        return [GpuTarget(processor) for processor in family] if family else [self.target(text)]

    def target(self, text: str) -> GpuTarget:
        """Read `gfx90a:xnack-`, `AMD Instinct MI300X` or `RX 6700 XT (gfx1031)`. ValueError says why there is none."""
        if variant := _VARIANT.search(text.lower()):
            raise ValueError(
                f"{variant[0]!r} is a target of its own, which this planner cannot build for; "
                f"write {variant[0].partition('-')[0]!r} only if `rocminfo` prints that"
            )
        spelled = {GpuTarget.parse(f"gfx{digits}") for digits in _TARGET.findall(text.lower())}
        found = spelled or self._by_product(text)
        if len(found) > 1:
            raise ValueError(
                f"{text!r} could be {' or '.join(sorted(map(str, found)))}; name the targets that you mean"
            )
        target = next(iter(found), None)
        if target is None or target.processor not in self.gpus:
            raise ValueError(f"unknown GPU {text!r}; {self._hint(text)}")
        allowed = [feature + sign for feature in self.gpus[target.processor].features for sign in "+-"]
        if set(target.features) - set(allowed) or len(set(target.feature_names)) < len(target.features):
            takes = f"takes each of these features at most once: {', '.join(allowed)}" if allowed else "has no features"
            raise ValueError(f"bad feature suffix in {text!r}; {target.processor} {takes}")
        return target

    @cached_property
    def _families(self) -> dict[str, tuple[str, ...]]:
        return {name.lower(): processors for name, processors in self.families.items()}

    @cached_property
    def _products(self) -> dict[str, str]:
        return {_key(product): processor for processor, gpu in self.gpus.items() for product in gpu.products}

    def _by_product(self, text: str) -> set[GpuTarget]:
        """Tools print several names for one GPU. Each must match whole, since an RX 6800M is no RX 6800."""
        names, _, features = _FILLER.sub(" ", _PRINTED_AROUND.sub("", text.strip().lower())).partition(":")
        processors = {self._products.get(_key(name)) for name in _BETWEEN_NAMES.split(names)}
        return {GpuTarget.parse(f"{processor}:{features}".rstrip(":")) for processor in processors if processor}

    def _hint(self, text: str) -> str:
        """A near number is another GPU, so only a target may have its digits swapped, and nothing may have others."""
        digits = _digits(text)
        targets = [name for name in (*self.gpus, *self.families) if sorted(_digits(name)) == sorted(digits)]
        products = [name for gpu in self.gpus.values() for name in gpu.products if _digits(name) == digits]
        by_key = {_key(name): name for name in (*targets, *products)}
        close = get_close_matches(_key(text), by_key, n=1)
        if close:
            return f"did you mean {by_key[close[0]]!r}?"
        return "name its target, such as gfx942; `rocminfo` prints yours"


def _digits(name: str) -> list[str]:
    return re.findall(r"\d", name)


def _key(product: str) -> str:
    return re.sub(r"[^a-z0-9]", "", _FILLER.sub("", product.lower().replace("-", " ")))
