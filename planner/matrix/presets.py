"""The catalog's presets, read as the settings of a package."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

from packaging.specifiers import SpecifierSet

from planner.catalog.catalog import Catalog
from planner.matrix import fields as f
from planner.matrix.reading import read_toml, validate
from planner.matrix.schema import Axes, Settings
from planner.matrix.validators import Context, Read


class Preset(Settings):
    """One [[preset]] table. In its `env` values, {version}, {label}, {torch} and {rocm} are filled in.

    Its `rocm`, `torch`, `python` and `formats` say what the package can be built for; the rest is skipped.
    """

    versions: Annotated[SpecifierSet, Read(SpecifierSet)] = SpecifierSet()
    """The package's versions that it applies to. Without it, it also applies where the version is unknown."""
    for_torch: f.TorchAxis = ()
    """It applies only with these torch versions."""
    for_rocm: f.RocmAxis = ()
    """It applies only with these ROCm versions."""
    for_default_image: bool = False
    """It applies only where the user names no image, so that the names of system packages are known."""
    unusable_sdist: f.Text | None = None
    """Why the sdist of these versions cannot be built, and what to do instead."""
    wrong_on_64_lanes: f.Text | None = None
    """Why these versions give wrong results on such GPUs, and what to do instead. Those targets are left out."""

    def settings(self) -> dict[str, Any]:
        """The keys that it gives to the package."""
        shared = Settings.model_fields.keys() - Axes.model_fields.keys()
        return {key: value for key, value in self.given().items() if key in shared}

    def describe(self, name: str) -> str:
        conditions = [
            str(self.versions),
            *(f"for torch {value}" for value in self.for_torch),
            *(f"for ROCm {value}" for value in self.for_rocm),
            "for the default image" if self.for_default_image else "",
        ]
        return " ".join(filter(None, [name, *conditions]))


class _FingerprintedPreset(Preset):
    patches: tuple[Annotated[f.Patch, Read(lambda sha256: f.Patch(Path(), sha256))], ...] = ()


@cache
def presets(catalog: Catalog, name: str) -> tuple[Preset, ...]:
    file = catalog.presets / f"{name}.toml"
    tables = read_toml(file)["preset"] if file.is_file() else ()
    return tuple(validate(Preset, table, Context(catalog.presets, catalog), file) for table in tables)


@cache
def fingerprinted_presets(catalog: Catalog) -> dict[str, tuple[Preset, ...]]:
    """What stands for each package's presets in a fingerprint."""
    file, context = catalog.fingerprinted_presets, Context(catalog.presets, catalog)
    return {
        name: tuple(validate(_FingerprintedPreset, table, context, file) for table in tables)
        for name, tables in read_toml(file).items()
    }
