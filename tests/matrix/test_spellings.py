"""Versions and GPUs as tools print them, and ranges as people write them."""

import pytest

from planner.matrix.loading import load

EXTENSION = '[packages.ext]\nversion = "1"\n'


@pytest.fixture
def builds(write, cli):
    def plan(packages=EXTENSION, **keys):
        write(packages, **keys)
        result = cli("show", "--json")
        assert result.code == 0, result.err
        return result.json["builds"]

    return plan


@pytest.mark.parametrize(
    ("written", "targets"),
    [
        ("RX 6700 XT (gfx1031)", ["gfx1031"]),
        ("Ryzen AI Max+ 395", ["gfx1151"]),
        ("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", ["gfx1151"]),
        ("AMD Radeon(TM) 890M Graphics", ["gfx1150"]),
        ("AMD ATI Radeon VII", ["gfx906"]),
        ("Navi31", ["gfx1100"]),
        ("Navi 31 [Radeon RX 7900 XT/7900 XTX/7900 GRE/7900M]", ["gfx1100"]),
        ("AMD Instinct MI250X/MI250", ["gfx90a"]),
        ("amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-", ["gfx942:sramecc+:xnack-"]),
        ("RX 580", ["gfx803"]),
        ("RX 6800M", ["gfx1031"]),
        ("gfx110X-dgpu", ["gfx1100", "gfx1101", "gfx1102"]),
        ("gfx120X-all", ["gfx1200", "gfx1201"]),
        ("gfx94X-dcgpu", ["gfx942"]),
        ("MI455X", ["gfx1250"]),
        ("Device: cuda:0 AMD Radeon RX 7900 XTX : native", ["gfx1100"]),
        ("AMD Radeon(TM) 8060S Graphics : cudaMallocAsync", ["gfx1151"]),
        ("AMD arch: gfx1201", ["gfx1201"]),
        ("  Marketing Name:          AMD Instinct MI300X", ["gfx942"]),
        ("GPU[0] : Card Series: Radeon RX 7800 XT", ["gfx1101"]),
        ("MI250X:xnack+", ["gfx90a:xnack+"]),
        ("gfx1151-igpu", ["gfx1151"]),
    ],
)
def test_a_gpu_is_read_as_tools_print_it(builds, written, targets):
    assert builds("[packages.torch]", gpus=written)[0]["gpus"] == targets


@pytest.mark.parametrize(
    "written", ["gfx140X-all", "gfx1104", "RX 7950 XT", "Radeon 840M", "RX 7090", "Radeon RX Vega"]
)
def test_another_gpu_with_a_near_number_is_never_suggested(write, cli, written):
    write(gpus=written)
    error = cli("show").err
    assert "`rocminfo` prints yours" in error and "did you mean" not in error


@pytest.mark.parametrize(
    ("written", "meant"), [("gfx924", "gfx942"), ("Radeon RX 6900", "RX 6900 XT"), ("Strix Hallo", "Strix Halo")]
)
def test_a_slip_in_a_gpus_name_gets_a_suggestion(write, cli, written, meant):
    write(gpus=written)
    assert f"did you mean {meant!r}?" in cli("show").err


@pytest.mark.parametrize(
    ("hip", "rocm", "torch"),
    [("6.0.32830-d62f6a171", "6.0", "2.4"), ("7.2.26015-fc0010cf6a", "7.2", "2.13"), ("7.15.26333", "10.0", "2.15")],
)
def test_a_hip_version_stands_for_its_rocm(builds, hip, rocm, torch):
    assert builds(rocm=hip, torch=torch) == builds(rocm=rocm, torch=torch)


def test_a_hip_version_that_several_releases_could_have_is_refused(write, cli):
    write(rocm="7.2.53150")
    assert "several ROCm releases" in cli("show").err


@pytest.mark.parametrize(
    ("written", "pythons"),
    [
        (">=3.12.3,<3.14", "3.12 3.13"),
        ([">=3.11", "<3.13"], "3.11 3.12"),
        (["<3.13", ">=3.11"], "3.11 3.12"),
        (">=3.11 <3.13", "3.11 3.12"),
        ([">=3.11", "<3.14", "!=3.12"], "3.11 3.13"),
        (["<3.11", ">=3.15"], "3.10 3.15"),
        ("~=3.12.1", "3.12"),
        (">3.12.1,<=3.13", "3.12 3.13"),
        (">3.13", "3.14 3.15"),
        ([">=3.15", "3.11"], "3.11 3.15"),
    ],
)
def test_a_python_range_has_each_series_that_it_touches(builds, written, pythons):
    assert [build["python"] for build in builds(python=written)] == pythons.split()


@pytest.mark.parametrize(("written", "rocms"), [(">=7.1.1", "7.1 7.2"), ("<7.1.1", "7.1"), ([">7.1", "<8"], "7.2")])
def test_a_rocm_range_has_each_series_that_it_touches(builds, written, rocms):
    assert [build["rocm"] for build in builds(rocm=written)] == rocms.split()


def test_a_projects_own_python_range_is_read_likewise(builds, tmp_path):
    project = '[project]\nname = "saxpy"\nversion = "1"\nrequires-python = ">=3.12.3"'
    (tmp_path / "saxpy/pyproject.toml").write_text(project)
    assert [build["python"] for build in builds('[packages.saxpy]\npath = "saxpy"', python=["3.11", "3.12"])] == [
        "3.12"
    ]


@pytest.mark.parametrize("written", ["2.5.1+rocm6.2", "torch==2.5.1+rocm6.2", "2.5.1%2Brocm6.2"])
@pytest.mark.parametrize("rocm", [None, "6.2", "6.2.41133-dd7f95766"])
def test_upstreams_label_implies_its_rocm(builds, written, rocm):
    assert builds(torch=written, rocm=rocm) == builds(torch="2.5.1", rocm="6.2")


@pytest.mark.parametrize(
    ("short", "whole"),
    [
        ("2.13+rocm7.2", "2.13.0+rocm7.2"),
        ("2.12+rocm7.2", "2.12.1+rocm7.2"),
        ("2.11+rocm7.13", "2.11.0+rocm7.13.0"),
        ("2.11.0+rocm7.13", "2.11.0+rocm7.13.0"),
        ("2.9+rocm7.10", "2.9.1+rocm7.10.0"),
        ("2.12+rocm7.14.0", "2.12.0+rocm7.14.0"),
        ("2.9+rocm7.2.0.git7e1940d4", "2.9.1+rocm7.2.0.git7e1940d4"),
    ],
)
def test_a_torch_in_short_is_the_whole_one(builds, short, whole):
    assert builds(torch=short, rocm=None, gpus="gfx942") == builds(torch=whole, rocm=None, gpus="gfx942") != []


@pytest.mark.parametrize("hip", ["7.18.26464", "HIP 7.18", "HIP version: 7.18.26454-557591b1fc"])
def test_hip_7_18_is_rocm_10_3(builds, hip):
    assert builds(torch="2.15.0+rocm10.3.0a20261124", rocm=hip)[0]["rocm"] == "10.3.0"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"gpus": "gfx1250-strict"}, "is a target of its own"),
        ({"gpus": "amdgcn-amd-amdhsa--gfx1250-strict:xnack-"}, "is a target of its own"),
        ({"torch": "2.9.1+rocmsdk20260116"}, "for Windows"),
        ({"rocm": "7.18"}, 'write its ROCm, "10.3"'),
        ({"rocm": "7.19.26500"}, "is a HIP version"),
    ],
)
def test_what_is_not_what_it_looks_like_is_refused(write, cli, keys, said):
    write(**keys)
    result = cli("show")
    assert (result.code, said in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("pasted", "git", "ref"),
    [
        ("git+file:///x@main", "file:///x", "main"),
        ("git+file:///srv/me@work/x@release/1#egg=ext", "file:///srv/me@work/x", "release/1"),
        ("ext @ git+ssh://git@example.invalid/x@v1", "ssh://git@example.invalid/x", "v1"),
        ("https://example.invalid/x@v1", "https://example.invalid/x", "v1"),
        ("git+https://example.invalid/x.git#egg=ext", "https://example.invalid/x.git", None),
        ("git@example.invalid:team/x", "git@example.invalid:team/x", None),
        ("file:///srv/me@work/x", "file:///srv/me@work/x", None),
    ],
)
def test_a_git_url_is_read_as_pip_reads_it(write, pasted, git, ref):
    package = load(write(f'[packages.ext]\ngit = "{pasted}"')).tables.packages["ext"]
    assert (package.git, package.ref) == (git, ref)
