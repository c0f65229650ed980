"""Both recipe formats, as their own tools read them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import tomlkit
from rattler import BuildString, MatchSpec, PackageRecord

from planner.model.record import conda_record
from tests.conda.rendering import FORMATS, outputs, render, specs
from tests.sources import folder

SAXPY = '[packages.saxpy]\npath = "saxpy"\n'
LABEL = "rocm7.2_torch2.13.0"
PROJECT = """
[build-system]
requires = ["setuptools>=70", "Cython", "cmake>=3.20", "torch>=2"]
[project]
name = "fancy"
version = "2024.01-beta"
license = { text = "Apache License 2.0" }
dependencies = [
  "torch>=2.1", "saxpy", "triton", "einops>=0.7", "msgpack~=1.0", "rich[jupyter]==13.*", "scipy<1.9",
  "tomli; python_version < '3.13'", "colorama; sys_platform == 'win32'",
]
[project.optional-dependencies]
dev = ["pytest"]
"""
FANCY = '[packages.fancy]\npath = "fancy"\nneeds = ["saxpy"]\nconda-run = ["scipy >=1.11", "ffmpeg 7"]\n'
COMPARED = ("version", "build", "host", "run", "run_exports")


def in_both_formats(cli, write, tool, packages, **matrix):
    """The outputs, having checked that the formats agree with each other and with the plan."""
    found = {}
    for recipe in FORMATS:
        render(cli, write, recipe, packages, **matrix)
        planned = {(one["conda_name"], one["build_string"]): one for one in cli("show", "--json").json["builds"]}
        rendered = outputs(tool)
        assert rendered.keys() == planned.keys()
        for key, one in rendered.items():
            assert conda_record(one, one["name"])["fingerprint"] == planned[key]["fingerprint"]
            assert one["version"] == planned[key]["version"]
        found[recipe] = {key: {field: one[field] for field in COMPARED} for key, one in rendered.items()}
    assert found["v0"] == found["v1"]
    return found["v1"]


def matching(spec, name, builds):
    records = {build: PackageRecord(name, "2.13.0", BuildString(build), 0, "linux-64") for build in builds}
    return [build for build, record in records.items() if MatchSpec(spec).matches(record)]


def test_extensions_on_a_repack_get_their_packages_own_requirements(cli, write, tool):
    folder(Path("fancy"), {"pyproject.toml": PROJECT})
    packages = f"{SAXPY}{FANCY}[packages.libtorch]\nrepack = true\n[packages.pytorch]\nbuild-number = 2"
    found = in_both_formats(cli, write, tool, packages, python=["3.12", "3.14t"])

    older, newer = found["fancy", f"{LABEL}_py312_0"], found["fancy", f"{LABEL}_py314t_0"]
    assert newer["version"] == "2024.1b0"
    ours = [f"pytorch ==2.13.0 {LABEL}_py*", f"saxpy ==0.1.0 {LABEL}_py*"]
    always = ["__glibc >=2.28", "python", "libgcc >=14", "libstdcxx >=14"]
    declared = ["einops >=0.7", "msgpack-python ~=1.0", "rich 13.*"]
    assert newer["run"] == specs([*ours, *always, *declared, "scipy >=1.11", "ffmpeg 7.*"])
    assert older["run"] == newer["run"] | {"tomli"}
    assert specs(["cmake >=3.20", "ninja"]) <= newer["build"]
    assert specs(["cython", "setuptools >=70,<82", *ours]) <= newer["host"]

    rebuilt = [build for name, build in found if name == "pytorch"]
    assert sorted(matching(ours[0], "pytorch", rebuilt)) == [f"{LABEL}_py312_2", f"{LABEL}_py314t_2"]

    (export,) = found["libtorch", f"{LABEL}_0"]["run_exports"]
    assert matching(export, "libtorch", [f"{LABEL}_0", f"{LABEL}_src_0", "cuda130_0"]) == [f"{LABEL}_0"]


def test_a_compiled_torch_has_two_outputs_that_match_no_repack(cli, write, tool):
    packages = f"{SAXPY}build-number = 3\n[packages.torch]\n[packages.libtorch]"
    found = in_both_formats(cli, write, tool, packages, python=["3.12", "3.13"])
    (export,) = found["libtorch", f"{LABEL}_src_0"]["run_exports"]
    assert export in found["pytorch", f"{LABEL}_src_py313_0"]["run"]
    assert matching(export, "libtorch", [f"{LABEL}_0", f"{LABEL}_src_0"]) == [f"{LABEL}_src_0"]
    (export,) = found["pytorch", f"{LABEL}_src_py313_0"]["run_exports"]
    assert export in found["saxpy", f"{LABEL}_src_py313_3"]["run"]
    assert matching(export, "pytorch", [f"{LABEL}_py313_0", f"{LABEL}_src_py313_0"]) == [f"{LABEL}_src_py313_0"]


def test_conda_build_is_given_no_secret_to_write_into_its_script(cli, write, tool):
    render(cli, write, "v0", f'{SAXPY}env.TOKEN = {{ from-env = "MY_TOKEN" }}')
    (saxpy,) = outputs(tool, "saxpy").values()
    assert "PLAN_CACHE" in saxpy["script_env"] and not {"TOKEN", "MY_TOKEN"} & set(saxpy["script_env"])


def test_the_allowed_libraries_are_named_for_old_and_new_conda_builds(cli, write, tool):
    render(cli, write, "v0", SAXPY)
    (pytorch,) = outputs(tool, "pytorch").values()
    lists = pytorch["lists"]
    assert "*/libamdhip64.so*" in lists["missing_dso_allowlist"] == lists["missing_dso_whitelist"]
    assert "lib/*" in lists["runpath_allowlist"] == lists["runpath_whitelist"]


@pytest.mark.parametrize("recipe", FORMATS)
def test_a_packages_words_stay_text(cli, write, tool, recipe):
    text = "${{ 1/0 }} {{ 1/0 }} {% if %} 'a\" \\ é: # [win]"
    path = "a ${{ 1 }} 'b\" # [win]"
    project = {"project": {"name": "saxpy", "version": "1", "description": text}}
    folder(Path(path), {"pyproject.toml": tomlkit.dumps(project)})
    render(cli, write, recipe, tomlkit.dumps({"packages": {"saxpy": {"path": path}}}))
    (package,) = outputs(tool, "saxpy").values()
    assert (package["about"]["summary"], package["source"]["path"]) == (text, f"../../../../{path}")


ONLY_INSIDE_CONDA_FORGE = {
    "The recipe could do with some maintainers listed in the `extra/recipe-maintainers` section.": (
        "These are the GitHub accounts that get the right to push to a feedstock."
    ),
    "The extra section contained an unexpected subsection name. rocm_build is not a valid subsection name.": (
        "To conda-build `extra` is free-form, and it holds our build record. conda-forge keeps it for its own two keys."
    ),
}


def test_conda_smithy_finds_only_what_applies_inside_conda_forge(cli, write, tool):
    for recipe in FORMATS:
        render(cli, write, recipe, SAXPY)
        shutil.copytree("recipes", recipe)
    recipes = [f"{recipe}/saxpy/rocm7.2-torch2.13.0/conda" for recipe in FORMATS]
    command = [Path(tool("conda-smithy")).with_name("conda"), "smithy", "recipe-lint", *recipes]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert re.findall(r"(?m)^\S+", printed) == recipes
    # Of this key's two names, the linter takes only those that its own conda-build knows.
    points = {point for point in re.findall(r"(?m)^ +(.+)", printed) if " missing_dso_" not in point}
    assert points == set(ONLY_INSIDE_CONDA_FORGE)
