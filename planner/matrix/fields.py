"""The types of matrix.toml's values: each reads its value, checks it, and describes it for editors."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, Any

from packaging.version import Version
from pydantic import (
    AfterValidator,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)

from planner.errors import did_you_mean
from planner.matrix import axis, values
from planner.matrix.axis import AxisValue
from planner.matrix.validators import Context, OneOrMany, Read, matching, one_of
from planner.model.files import Format
from planner.model.gpu import GpuTarget
from planner.model.label import series
from planner.model.lists import split
from planner.model.python import Python
from planner.model.secrets import refuse_secrets
from planner.steps.port.rules.code import FIXES

_STEP_KEYS = {
    *("id", "if", "name", "uses", "with", "run", "shell", "env"),
    *("working-directory", "timeout-minutes", "continue-on-error"),
}


@dataclass(frozen=True)
class Patch:
    path: Path
    sha256: str


@dataclass(frozen=True)
class FromEnv:
    """A value that the build takes from the caller's environment, so that no file holds it."""

    name: str


class Arguments(tuple[str, ...]):
    """Arguments that were written as one string, which released planners put into fingerprints whole."""

    as_written: str


def _known_rocm(value: AxisValue, context: Context) -> AxisValue:
    catalog, version = context.catalog, value.version
    if version and value.is_hip:
        rocm = catalog.rocm_of_hip(version)
        if rocm is None and (version.micro or series(version) not in catalog.rocm_series):
            raise ValueError(
                f"{value.text!r} is a HIP version of a kind that several ROCm releases have; "
                'write the ROCm version, like "7.2"'
            )
        value = axis.rocm(str(rocm or version))
    elif version and context.known and series(version) not in context.known.rocm and series(version) in catalog.hip:
        raise ValueError(f'{value.text!r} is a version of HIP; write its ROCm, "{catalog.hip[series(version)]}"')
    if context.known:
        context.known.check_rocm(value)
    return value


def _known_torch(value: AxisValue, context: Context) -> AxisValue:
    if context.known:
        context.known.check_torch(value)
    return value


def _known_python(value: AxisValue, context: Context) -> AxisValue:
    if context.known:
        context.known.check_python(value)
    return value


def _targets(text: str, context: Context) -> list[GpuTarget]:
    return context.catalog.gpu_names.targets(text)


def _gpu_list(groups: tuple[Any, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Targets once each, in the catalog's order."""
    assert isinstance(info.context, Context)
    order = list(info.context.catalog.gpus)
    targets = sorted(set(chain(*groups)), key=lambda target: (order.index(target.processor), str(target)))
    for one, other in pairwise(targets):
        if one.processor == other.processor and one.feature_names != other.feature_names:
            raise ValueError(f"'{one}' and '{other}' cannot be compiled together; give both the same features")
    return tuple(map(str, targets))


def _known_package(name: str, context: Context) -> str:
    if name not in context.packages:
        hint = did_you_mean(name, context.packages, "for a package from an index, use `build-requires`")
        raise ValueError(f"there is no [packages.{name}]; {hint}")
    return name


def _inside(text: str, context: Context, exists: Callable[[Path], bool], what: str) -> Path:
    # Unlike Path.resolve, this raises nothing for a loop of links.
    path = Path(os.path.realpath(context.root / text.strip().replace("\\", "/")))
    if not path.is_relative_to(context.root):
        raise ValueError(
            f"{text!r} is outside the folder of the matrix file, which is all that a builder sees; move it in"
        )
    try:
        if path.is_symlink():
            raise ValueError(f"{text!r} is a loop of symbolic links; name a real {what}")
        if exists(path):
            return path
        beside = [str(other.relative_to(context.root)) for other in path.parent.glob("*") if exists(other)]
    except OSError:
        beside = []
    raise ValueError(f"there is no {what} {text!r}; {did_you_mean(text, beside, 'paths start at the matrix file')}")


def _folder(text: str, context: Context) -> str:
    return _inside(text, context, Path.is_dir, "folder").relative_to(context.root).as_posix()


def _patch(text: str, context: Context) -> Patch:
    path = _inside(text, context, Path.is_file, "file")
    return Patch(path, hashlib.sha256(path.read_bytes()).hexdigest())


def _env_value(value: object) -> str | FromEnv:
    match value:
        case {"from-env": str(name), **rest} | {"from_env": str(name), **rest} if not rest:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError("`from-env` takes the name of a variable, without a dollar sign")
            return FromEnv(name)
        case int():
            return str(int(value))
        case str() if "\0" not in value:
            return refuse_secrets(value)
    raise ValueError('expected a string in quotes, or { from-env = "NAME" }')


def _arguments(value: object, as_list: ValidatorFunctionWrapHandler) -> tuple[str, ...]:
    """A lone string with spaces is split as a shell would. The items of a list are taken as they are."""
    listed: tuple[str, ...] = as_list(value)
    if not isinstance(value, str) or len(value.split()) < 2:
        return listed
    try:
        arguments = Arguments(shlex.split(value))
    except ValueError:
        raise ValueError(f"{value!r} has an open quote; close it, or write a list of arguments") from None
    arguments.as_written = value
    return arguments


def _setting_value(value: object, as_list: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, dict):
        raise ValueError('a key with dots needs quotes, like "cmake.build-type" = "Release"')
    return as_list(str(value).lower() if isinstance(value, bool) else value)


def _step(step: dict[str, Any]) -> dict[str, Any]:
    # An expression such as ${{ secrets.TOKEN }} may stand where a secret goes, as a shell variable may.
    refuse_secrets(re.sub(r"\$\{\{(?:(?!\$\{\{).)*?\}\}", "${EXPRESSION}", json.dumps(step, default=str)), shell=True)
    if ("run" in step) == ("uses" in step):
        raise ValueError('a step has either `run` or `uses`, like { run = "make prepare" }')
    if key := min(step.keys() - _STEP_KEYS, default=None):
        raise ValueError(f"a step has no key {key!r}; {did_you_mean(key, _STEP_KEYS, 'take it out')}")
    return step


def _not_empty(items: tuple[Any, ...]) -> tuple[Any, ...]:
    if not items:
        raise ValueError("the list is empty; name at least one value")
    return tuple(dict.fromkeys(items))


_LIST = (OneOrMany(split), AfterValidator(_not_empty))
_AXIS = (*_LIST, AfterValidator(axis.joined))

Text = Annotated[str, Read(str, is_free_text=True)]
Texts = Annotated[tuple[Text, ...], OneOrMany()]
Command = Annotated[str, Read(str, shell=True, is_free_text=True)]
Commands = Annotated[tuple[Command, ...], OneOrMany()]
RocmValue = Annotated[AxisValue, Read(axis.rocm, _known_rocm)]
RocmAxis = Annotated[tuple[RocmValue, ...], *_AXIS]
TorchValue = Annotated[AxisValue, Read(axis.torch, _known_torch)]
TorchAxis = Annotated[tuple[TorchValue, ...], *_AXIS]
PythonAxis = Annotated[tuple[Annotated[AxisValue, Read(axis.python, _known_python)], ...], *_AXIS]
Pythons = Annotated[tuple[Annotated[Python, Read(Python.parse)], ...], *_LIST]
Formats = Annotated[tuple[Annotated[Format, Read(values.file_format)], ...], *_LIST]
GpuList = Annotated[tuple[Annotated[str, Read(str, _targets)], ...], OneOrMany(split), AfterValidator(_gpu_list)]
Gpus = Annotated[GpuList, AfterValidator(_not_empty)]
Findings = Annotated[tuple[Annotated[str, one_of(*FIXES)], ...], OneOrMany(split)]
Name = Annotated[str, Read(values.project_name)]
Needs = Annotated[tuple[Annotated[str, Read(values.project_name, _known_package)], ...], OneOrMany(split)]
PackageVersion = Annotated[str, Read(values.package_version)]
BuildVersion = Annotated[Version, Read(values.build_version)]
Requirements = Annotated[tuple[Annotated[str, Read(values.requirement)], ...], OneOrMany()]
Url = Annotated[str, Read(values.url)]
Location = Annotated[str, Read(values.location)]
Upload = Annotated[str, Read(values.upload)]
Git = Annotated[str, Read(values.git)]
Ref = Annotated[str, matching(r"[^\s\x00-\x1f:~^?*\[\\-][^\s\x00-\x1f:~^?*\[\\]*", "a tag, a branch or a commit")]
Sha256 = Annotated[str, matching("[0-9a-f]{64}", "a SHA-256 of 64 hex digits", lambda text: text.strip().lower())]
Folder = Annotated[str, Read(str, _folder)]
Patches = Annotated[tuple[Annotated[Patch, Read(str, _patch)], ...], OneOrMany()]
Variable = Annotated[str, Read(values.variable)]
_FROM_ENV = {"properties": {"from-env": {"type": "string"}}, "required": ["from-env"], "additionalProperties": False}
EnvValue = Annotated[
    str | FromEnv,
    PlainValidator(_env_value),
    WithJsonSchema({"anyOf": [{"type": ["string", "number", "boolean"]}, {"type": "object", **_FROM_ENV}]}),
]
SetupArguments = Annotated[Texts, WrapValidator(_arguments)]
Subdirectory = Annotated[str, Read(values.subdirectory)]
SettingName = Annotated[str, matching(r"[^\s=]+", 'the name of a setting, like "cmake.build-type"')]
SettingValues = Annotated[Texts, WrapValidator(_setting_value)]
SecretName = Annotated[str, Read(values.secret_name)]
Steps = Annotated[tuple[Annotated[dict[str, Any], AfterValidator(_step)], ...], OneOrMany()]
Modules = Annotated[
    tuple[Annotated[str, matching(r"[^\W\d]\w*(\.[^\W\d]\w*)*", "the name of a module")], ...], OneOrMany(split)
]
Registry = Annotated[str, matching(r"[a-z0-9][a-z0-9.-]*(:\d+)?", 'the host of a registry, like "ghcr.io"')]
Image = Annotated[str, matching(r"\w([\w./:@-]|\{rocm\}|\{torch\})*", 'an image name like "example.com/b:rocm{rocm}"')]
RunnerLabels = Annotated[tuple[Annotated[str, matching(r"\w[\w ./=+:-]*", "a runner's label")], ...], *_LIST]
SystemPackages = Annotated[
    tuple[Annotated[str, matching(r"\w[\w.+:=~*()/-]*", "the name of one system package")], ...], OneOrMany(str.split)
]
CondaSpecs = Annotated[
    tuple[Annotated[str, matching(r"\w[\w .*<>=!,|+~-]*", 'a conda requirement like "numpy >=2"')], ...], OneOrMany()
]
