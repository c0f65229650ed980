"""What a file's users are told of its port: the findings that were accepted, and that the first port made it."""

import json
from pathlib import Path

import pytest

from tests.index.artifacts import LABEL, conda, record, wheel
from tests.index.consumers import TAG, write_matrix

FINDING = {"id": "fp8-format", "file": "csrc/a.cu", "line": 7, "message": "fp8 has another format", "accepted": True}
TODAY = {"port": ["hipify-mirror"], "port_version": 2}
EARLIER = {"port": ["hipify-mirror", "warp-32"], "device_code": True}


@pytest.fixture
def built(cli, serve, tmp_path):
    """Put the planned wheel into wheelhouse/, with these fields in its record."""
    write_matrix(serve(tmp_path / "index"), axes='formats = "wheel"')
    [build] = cli("show", "--json").json["builds"]

    def make(**fields):
        made = record(build["fingerprint"], gpus=build["gpus"], **fields)
        return wheel(Path("wheelhouse"), version=f"1.0+{LABEL}", tag=TAG, built=made)

    return make


def test_an_accepted_finding_is_shown_wherever_the_file_is(cli, built):
    audited = cli("audit", built(**TODAY, findings=[FINDING]))
    assert "accepted [fp8-format] csrc/a.cu:7: fp8 has another format" in audited.out + audited.err
    assert cli("publish", "wheelhouse").code == 0
    assert "accepted: fp8-format" in Path("index/index.html").read_text()
    assert "accepted: fp8-format" in cli("index", "list").out
    assert "accepted: fp8-format" in cli("use", "saxpy", "--index").err
    assert cli("index", "verify").code == 0


def test_a_conda_package_has_its_findings_in_the_wheel_that_it_installs(cli, built):
    inner = json.dumps(record(**TODAY, findings=[FINDING])).encode()
    files = {"lib/python3.12/site-packages/saxpy-1.0.dist-info/rocm-build.json": inner}
    conda(Path("wheelhouse"), built=record(fingerprint=None), files=files)
    assert cli("publish", "wheelhouse", "--skip-audit").code == 0
    assert "accepted: fp8-format" in Path("index/index.html").read_text()


def test_plan_use_shows_what_the_matrix_accepts_before_anything_is_published(cli, serve, tmp_path):
    write_matrix(serve(tmp_path), saxpy='version = "1.0"\naccept = ["warp-mixed"]', axes='formats = "wheel"')
    assert "accepted: warp-mixed" in cli("use", "saxpy").err


@pytest.mark.parametrize(("fields", "is_named"), [(EARLIER, True), ({**EARLIER, **TODAY}, False), ({}, False)])
@pytest.mark.parametrize("by_older_publisher", [False, True])
def test_a_published_file_of_the_first_port_is_named(cli, built, fields, is_named, by_older_publisher):
    name = built(**fields).name
    assert cli("publish", "wheelhouse", "--skip-audit").code == 0
    if by_older_publisher:
        file = Path("index/rocm7.2/saxpy/files.json")
        file.write_text(
            json.dumps({key: value for key, value in json.loads(file.read_text()).items() if key != "ports"})
        )
    for command in (["status", "--index"], ["index", "verify"]):
        result = cli(*command)
        assert result.code == 0, result.err
        assert (f"{name}: it was made by the port of rocm-planner 0.1" in " ".join(result.err.split())) is is_named
    assert len(cli("index", "verify", "--json").json["earlier_port"]) == is_named

    assert cli("yank", name).code == 0
    assert cli("index", "verify", "--json").json["earlier_port"] == []
