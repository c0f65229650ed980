"""What is skipped and why, which GPUs are kept, and in what order builds come."""

import pytest

SAXPY = '[packages.saxpy]\npath = "saxpy"\n'


def test_a_skip_has_its_reason_and_the_nearest_that_works(write, cli):
    write(rocm=["6.4", "7.2"], torch="2.13")
    result = cli("show", "--json")
    (skip,) = result.json["skipped"]
    assert "torch 2.13.0 was not published for ROCm 6.4" in skip["reason"]
    assert "ROCm 6.4 yields no build" in result.err
    write(**skip["nearest"])
    assert cli("show", "--json").json["skipped"] == []


def test_an_empty_plan_is_an_error(write, cli):
    write(rocm="6.4")
    result = cli("render")
    assert result.code == 2
    assert "nothing can be built" in result.err and "nearest that works" in result.err


def test_excludes_and_narrowing_give_their_reasons(write, cli):
    exclude = [{"python": "3.11", "torch": ">=2.13", "reason": "no users left"}]
    write(SAXPY + 'rocm = "7.2"', rocm=["7.1", "7.2"], torch=["2.12", "2.13"], python=["3.11"], exclude=exclude)
    plan = cli("show", "--json").json
    assert [build["id"] for build in plan["builds"]] == ["saxpy-rocm7.2-torch2.12.1-cp311-wheel"]
    reasons = {(skip["rocm"], skip["torch"]): skip["reason"].partition(";")[0] for skip in plan["skipped"]}
    assert reasons == {
        ("7.1", "2.12.1"): "[packages.saxpy] is narrowed to ROCm 7.2",
        ("7.1", "2.13.0"): "excluded: no users left",
        ("7.2", "2.13.0"): "excluded: no users left",
    }


@pytest.mark.parametrize(
    ("packages", "keys", "kept", "warning"),
    [
        (SAXPY, {"gpus": ["gfx90a", "gfx1031"]}, ["gfx90a"], "the torch built against has no kernels for it"),
        (SAXPY + 'supported-gpus = "gfx942"', {"gpus": "gfx90a,gfx942"}, ["gfx942"], "package supports only gfx942"),
        ("[packages.torch]", {"gpus": "gfx1031"}, ["gfx1031"], "the first matmul fails"),
        ("[packages.torch]", {"gpus": "gfx90a,gfx942", "rocm": "5.6", "torch": "2.2"}, ["gfx90a"], "cannot compile"),
    ],
    ids=["torch", "package", "math-libraries", "compiler"],
)
def test_a_gpu_that_something_lacks_is_reported(write, cli, packages, keys, kept, warning):
    write(packages, **keys)
    result = cli("show", "--json")
    assert result.json["builds"][0]["gpus"] == kept
    assert warning in result.err


def test_extensions_follow_a_self_built_torch_and_pin_it(write, cli):
    write(SAXPY + "[packages.torch]\n[packages.libtorch]", python=["3.12", "3.13"], formats=None, gpus="gfx1031")
    builds = cli("show", "--json").json["builds"]
    jobs = {}
    for build in builds:
        jobs.setdefault(build["job"], []).append(build["id"].replace("-rocm7.2-torch2.13.0", ""))
    assert jobs["torch-rocm7.2-torch2.13.0-wheel"] == ["torch-cp312-wheel", "torch-cp313-wheel", "libtorch-zip"]
    assert jobs["torch-rocm7.2-torch2.13.0-conda"] == ["libtorch-conda", "torch-cp312-conda", "torch-cp313-conda"]
    extension = next(build for build in builds if build["package"] == "saxpy")
    assert extension["version"] == "0.1.0+rocm7.2.torch2.13.0.src"
    assert extension["torch_requirement"] == "torch==2.13.0+rocm7.2.src"
    assert (extension["needs"], extension["gpus"]) == (["torch-rocm7.2-torch2.13.0-cp312-wheel"], ["gfx1031"])


def test_conda_takes_a_repacked_pytorch(write, cli):
    write(formats="conda")
    repack, extension = cli("show", "--json").json["builds"]
    assert (repack["conda_name"], extension["needs"]) == ("pytorch", [repack["id"]])


def test_formats_that_an_index_server_cannot_take_are_a_warning(write, cli):
    write(SAXPY + '[index]\nupload = "https://example.com/{label}"', formats=None)
    assert "conda builds are never published" in cli("show").err


@pytest.mark.parametrize(("rocm", "warned"), [("7.12", True), ("7.2", False)])
def test_a_rocm_that_upstream_never_built_for_needs_an_image(write, cli, rocm, warned):
    write("[packages.torch]", rocm=rocm)
    assert ("set `image` under [build]" in cli("show").err) == warned


def test_abi3_is_one_wheel_for_all_but_free_threaded_pythons(write, cli):
    write(SAXPY + 'python-abi = "abi3"', python=["3.11", "3.12", "3.14t"])
    plan = cli("show", "--json").json
    assert [build["pythons"] for build in plan["builds"]] == [["3.11", "3.12"]]
    assert [skip["python"] for skip in plan["skipped"]] == ["3.14t"]


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ('gpus = "gfx90a"', False),
        ('env = { A = "1" }', False),
        ('setup-args = "-x"', False),
        ('subdirectory = "."', True),
        ("port = false", False),
        ('config-settings = { a = "1" }', False),
        ('runner = "big"', True),
        ('env = { MAX_JOBS = 2, CCACHE_DIR = "/c" }', True),
        ('env = { A = { from-env = "TOKEN" } }', True),
        ('conda-run = "scipy"', True),
    ],
)
def test_the_fingerprint_follows_what_changes_the_artifact(write, cli, change, same):
    prints = []
    for packages in (SAXPY, SAXPY + change):
        write(packages)
        prints.append(cli("show", "--json").json["builds"][0]["fingerprint"])
    assert (prints[0] == prints[1]) == same


def test_what_conda_requires_counts_for_a_conda_package_alone(write, cli):
    def prints(keys):
        write(SAXPY + keys, formats=None)
        builds = cli("show", "--json", "--package", "saxpy").json["builds"]
        return {build["format"]: build["fingerprint"] for build in builds if build["package"] == "saxpy"}

    before, after = prints(""), prints('conda-run = "scipy"')
    assert before["wheel"] == after["wheel"] and before["conda"] != after["conda"]


def test_excluding_libtorchs_conda_build_skips_it_and_the_torch_that_needs_it(write, cli):
    write("[packages.torch]\n[packages.libtorch]", formats=None, exclude={"package": "libtorch", "formats": "conda"})
    plan = cli("show", "--json").json
    assert {(build["package"], build["format"]) for build in plan["builds"]} == {
        ("torch", "wheel"),
        ("libtorch", "zip"),
    }
    assert {skip["package"]: skip["formats"] for skip in plan["skipped"]} == {"torch": ["conda"], "libtorch": ["conda"]}


def test_the_fingerprint_is_stable_because_published_files_are_compared_by_it(write, cli):
    write(gpus="gfx942")
    assert cli("show", "--json").json["builds"][0]["fingerprint"] == "80e6da061449eb0c"


@pytest.mark.parametrize(("old", "new"), [('version = "1"', 'version = "2"'), ("/upstream/", "/fork/")])
def test_the_fingerprint_follows_a_needs_version_and_the_repository(write, cli, old, new):
    packages = '[packages.low]\nversion = "1"\n[packages.top]\ngit = "https://example.com/upstream/top"\nneeds = "low"'
    prints = set()
    for text in (packages, packages.replace(old, new)):
        write(text)
        prints.add(cli("show", "--json").json["builds"][-1]["fingerprint"])
    assert len(prints) == 2


@pytest.mark.parametrize(
    ("packages", "said"),
    [
        (SAXPY + 'version = "9"', "its pyproject.toml says 0.1.0"),
        (SAXPY + '[packages.x]\nversion = "1"\nby-torch."2.13".ref = "fix"', "x has no `git`"),
        (SAXPY + "[packages.libtorch]", "libtorch comes as zip or conda, and `formats` leaves neither"),
    ],
)
def test_keys_that_would_mislead_are_reported(write, cli, packages, said):
    write(packages)
    result = cli("show")
    assert said in result.out + result.err


def test_selectors_narrow_the_plan(write, cli):
    write(rocm=["7.1", "7.2"], python=["3.12", "3.13"])
    (build,) = cli("show", "--json", "--rocm", "rocm7.1", "--python", "cp313").json["builds"]
    assert build["id"] == "saxpy-rocm7.1-torch2.13.0-cp313-wheel"
    assert "did you mean 'saxpy'" in cli("show", "--package", "saxpi").err
    assert cli("show", "--python", "3.10").code == 2


def test_the_default_branch_gets_a_releases_name_only_on_request(write, cli):
    table = '[packages.ext]\ngit = "https://example.com/ext"\nversion = "1.0"\n'
    write(table)
    result = cli("build", "--dry-run")
    assert result.code == 2 and 'like ref = "v{version}"' in result.err
    write(f'{table}ref = "HEAD"')
    assert [build["fingerprint"] for build in cli("show", "--json").json["builds"]] == ["e53c5a5953f6fe59"]
