"""`plan build --part` and `--fetch-needs`. tests/compile and tests/rig show which passes a part compiles."""

from pathlib import Path

import pytest

from tests.build.test_build import NAME, statuses
from tests.mock_rocm import package


def test_a_part_makes_no_file_but_those_that_it_needs(project, cli, tmp_path):
    project(package(tmp_path, "base"), package(tmp_path, "top", "import base", 'needs = "base"'))
    result = cli("build", "--host", "--package=top", "--part=2/3")
    assert (result.code, result.out, statuses(result)) == (0, "", {"base": "built", "top": "compiled"})
    assert [path.name.partition("-")[0] for path in Path("wheelhouse").glob("*.whl")] == ["base"]


def test_a_part_whose_script_fails_has_failed(project, cli, tmp_path):
    project(package(tmp_path, "bad", "raise SystemExit('no')"))
    result = cli("build", "--host", "--part=1/2")
    assert (result.code, statuses(result)) == (1, {"bad": "failed"})


@pytest.mark.parametrize("part", ["0/4", "5/4", "2", "1/0", "a/b", ""])
def test_a_bad_part_is_refused(write, cli, part):
    write()
    result = cli("build", f"--part={part}")
    assert (result.code, "write it like 2/4" in result.err) == (2, True)


def test_a_part_with_the_cache_off_is_refused(write, cli, monkeypatch):
    write()
    monkeypatch.setenv("PLAN_COMPILE_CACHE_SIZE", "0")
    assert "nothing that it compiles would be kept" in cli("build", "--part=1/2").err


def test_needs_are_fetched_and_never_built(project, cli, tmp_path):
    packages = [package(tmp_path, "base", keys='version = "1.0"'), package(tmp_path, "top", keys='needs = "base"')]
    project(*packages, '[index]\nupload = "site"\n')
    Path("site").mkdir()
    refused = cli("build", "--host", "--package=top", "--fetch-needs")
    assert refused.code == 1
    assert f"base-{NAME} is needed, but it is not in wheelhouse/" in refused.err

    wheel = cli("build", "--host", "--package=base").out.strip()
    assert cli("publish", wheel).code == 0
    Path(wheel).unlink()
    assert statuses(cli("build", "--host", "--package=top", "--fetch-needs")) == {"base": "published", "top": "built"}
