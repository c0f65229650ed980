import errno
import os
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.index.artifacts import LABEL, conda, libtorch, offered, snapshot, wheel

HOUSE = Path("wheelhouse")


def prune(cli, *arguments, to="index"):
    result = cli("index", "prune", to, "--json", *arguments)
    assert result.code == 0, result.err
    return {key.rpartition("/")[2] for key in result.json["deleted"]}


def names(*paths):
    return {path.name for path in paths}


def saxpy(version, label=LABEL, **more):
    return wheel(HOUSE, version=f"{version}+{label}", **more)


def night(days_ago):
    return f"2.16.0.dev{date.today() - timedelta(days_ago):%Y%m%d}"


def test_all_but_the_newest_go_but_only_when_confirmed(cli, publish, place):
    old = [saxpy("1.9"), conda(HOUSE, version="1.9"), libtorch(HOUSE, "libtorch-2.9.1+rocm7.2-linux_x86_64.zip")]
    kept = [
        *(saxpy("1.10"), saxpy("1.10", tag="cp312-cp312-linux_x86_64"), conda(HOUSE, version="1.10")),
        *(libtorch(HOUSE, "libtorch-2.13.0+rocm7.2-linux_x86_64.zip"), libtorch(HOUSE)),
        *(saxpy("1.0", "rocm7.2.torch2.12.0"), saxpy("1.0", "rocm7.1.torch2.13.0")),  # Each is the last of its line.
        *(saxpy("2.0"), saxpy("3.0.dev1")),  # A yanked version and a nightly push out no release.
    ]
    publish(place, HOUSE)
    cli("yank", "saxpy==2.0", "--from", place.to)
    before = place.objects()
    assert prune(cli, "--keep", 1, to=place.to) == names(*old)
    assert prune(cli, "--keep", 1, "--format", "conda", to=place.to) == names(old[1])
    assert place.objects() == before
    assert prune(cli, "--keep", 1, "--yes", to=place.to) == names(*old)
    assert offered(place.objects()) == names(*kept)
    assert not [key for key in place.objects() if "1.9" in key or "2.9.1" in key]
    assert cli("index", "verify", place.to).code == 0
    assert prune(cli, "--keep", 1, "--yes", to=place.to) == set()


@pytest.mark.parametrize(
    ("torch", "labels"),
    [
        ("2.13", {LABEL, f"{LABEL}.src", "rocm7.1.torch2.13.0"}),
        ("2.13.0+rocm7.2", {LABEL}),
        ("2.13.0+rocm7.2.src", {f"{LABEL}.src"}),
    ],
)
def test_a_torch_with_a_label_selects_only_the_files_for_it(cli, publish, torch, labels):
    for label in (LABEL, f"{LABEL}.src", "rocm7.1.torch2.13.0", "rocm7.2.torch2.12.0"):
        saxpy("1.0", label)
    publish("index", HOUSE)
    deleted = cli("index", "prune", "index", "--keep", 0, "--torch", torch, "--json").json["deleted"]
    assert {key.partition("+")[2].partition("-")[0] for key in deleted} == labels


def test_old_nightlies_go_and_releases_stay(cli, publish):
    def built(torch):
        pin = f"torch=={torch}+rocm7.2"
        return wheel(HOUSE, "torch", f"{torch}+rocm7.2", requires=()), saxpy(
            "1", f"rocm7.2.torch{torch}", requires=[pin]
        )

    built("2.9.1")
    oldest, old, recent = built(night(60)), built(night(40)), built(night(3))
    undated = wheel(HOUSE, "other", f"1.dev5+{LABEL}")
    publish("index", HOUSE)
    assert prune(cli, "--older-than", 30) == names(*oldest, *old)
    assert prune(cli, "--older-than", 0) == names(*oldest, *old, *recent, undated)
    assert prune(cli, "--older-than", 0, "--keep", 2) == names(*oldest)


def test_what_a_kept_file_needs_is_kept_at_any_depth(cli, publish):
    def torch(version, triton):
        build = f"rocm7.2_torch{version}_src"
        return [
            wheel(HOUSE, "torch", f"{version}+rocm7.2.src", requires=[f"triton-rocm=={triton}.*; os_name == 'posix'"]),
            wheel(HOUSE, "triton-rocm", f"{triton}.1", requires=()),
            conda(HOUSE, "pytorch", version, f"{build}_py312_0", depends=[f"libtorch {version} {build}_*", "numpy"]),
            conda(HOUSE, "libtorch", version, f"{build}_0"),
        ]

    unused, pinned, _ = torch("2.11.0", "3.5"), torch("2.12.0", "3.6"), torch("2.13.0", "3.7")
    older_triton = wheel(HOUSE, "triton-rocm", "3.6.0", requires=())
    saxpy("1.0", "rocm7.2.torch2.12.0.src", requires=["base==0.1", "torch==2.12.0+rocm7.2.src"])
    base = [wheel(HOUSE, "base", f"{version}+{LABEL}", requires=()) for version in ("0.1", "0.2")]
    conda(HOUSE, build="rocm7.2_torch2.12.0_src_py312_0", depends=["pytorch 2.12.0 rocm7.2_torch2.12.0_src_py*"])
    publish("index", HOUSE, "--label", "rocm7.2")
    assert f"{base[0].name}: saxpy-1.0" in cli("index", "prune", "index", "--keep", 1).out
    assert prune(cli, "--keep", 1, "--yes") == names(*unused, older_triton)
    assert offered(snapshot(Path("index"))) >= names(*pinned, *base)


def test_one_python_selects_only_the_files_that_serve_no_other(cli, publish):
    own = [saxpy("1.0", tag="cp310-cp310-linux_x86_64"), conda(HOUSE, build="rocm7.2_torch2.13.0_py310_0")]
    shared = [saxpy("1.0"), saxpy("1.0", tag="cp39-abi3-linux_x86_64"), conda(HOUSE, "openssl", build="h0_0")]
    later = saxpy("1.0", tag="cp312-abi3-linux_x86_64")
    publish("index", HOUSE)
    assert prune(cli, "--keep", 0, "--python", "3.10") == names(*own)
    assert prune(cli, "--keep", 0, "--python", ">=3.10") == names(*own, later)
    assert cli("yank", "--python", "3.10", "--from", "index").out.count("yanked") == 2
    listed = cli("index", "list", "index", "--python", "3.10", "--json").json["files"]
    assert {file["filename"] for file in listed} == names(*own, *shared)


@pytest.mark.parametrize(("older", "newer"), [("1.1.0", "1.1.1w"), ("1.1", "1.2_1"), ("1.2_2", "1.2_10")])
def test_conda_versions_are_in_condas_order(cli, publish, older, newer):
    old, _ = (conda(HOUSE, "openssl", version, "h0_0") for version in (older, newer))
    publish("index", HOUSE)
    assert prune(cli, "--keep", 1) == names(old)
    assert cli("yank", "openssl<1", "--from", "index").code == 2


def test_candidates_push_out_no_release(cli, publish):
    files = {version: saxpy(version) for version in ("1.0rc1", "1.0", "2.0rc1", "2.0rc2", "2.0rc3")}
    publish("index", HOUSE)
    assert prune(cli, "--keep", 3) == names(files["1.0rc1"])
    assert prune(cli, "--keep", 1) == names(files["1.0rc1"], files["2.0rc1"], files["2.0rc2"])


@pytest.mark.parametrize(
    ("torch", "is_nightly"),
    [
        ("2.8.0a0+gita20240101", False),
        ("2.9.1+rocm7.2.0.lw.git1a20240101", False),
        ("2.12.0a0+rocm7.13.0a20240101", True),
        ("2.12.0a0.dev20240101+rocm7.2", True),
    ],
)
def test_a_commit_is_no_date(cli, publish, torch, is_nightly):
    publish("index", saxpy("1.0", requires=[f"torch=={torch}"]))
    assert bool(prune(cli, "--older-than", 30)) == is_nightly


def test_a_full_disk_is_freed(cli, publish, monkeypatch):
    _, new = saxpy("1.0", payload=bytes(100_000)), saxpy("2.0")
    publish("index", HOUSE)
    size = sum(map(len, snapshot(Path("index")).values()))

    def sync(descriptor):
        if sum(map(len, snapshot(Path("index")).values())) > size:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    assert "`plan index prune` frees some" in publish("index", saxpy("3.0"), code=1).err
    assert len(prune(cli, "--keep", 1, "--yes")) == 1
    assert offered(snapshot(Path("index"))) == {new.name}
    assert cli("index", "verify", "index").code == 0


def test_nothing_is_deleted_while_a_record_is_lost(cli, publish):
    torches = [wheel(HOUSE, "torch", f"{version}+rocm7.2", requires=()) for version in ("2.13.0", "2.14.0")]
    publish("index", saxpy("1.0"), *torches)
    Path("index/rocm7.2/saxpy/files.json").unlink()
    result = cli("index", "prune", "index", "--package", "torch", "--keep", 1, "--yes")
    assert result.code == 1 and "files.json is lost" in result.err
    assert offered(snapshot(Path("index"))) > names(*torches)


@pytest.mark.parametrize("lose_record", [False, True])
def test_a_pruned_name_returns_only_with_its_own_bytes(cli, publish, place, tmp_path, lose_record):
    old, _ = saxpy("1.0"), saxpy("2.0")
    publish(place, HOUSE)
    cli("yank", "saxpy==1.0", "--from", place.to)
    prune(cli, "--keep", 1, "--yes", to=place.to)
    if lose_record:
        place.put("rocm7.2/saxpy/files.json", None)
        assert cli("index", "verify", place.to, "--repair").code == 0
    assert "is pruned" in publish(place, wheel(tmp_path, payload=b"later"), "--skip-existing", code=1).err
    assert "added" in publish(place, old).out
    assert [file["yanked"] for file in cli("index", "list", place.to, "--json").json["files"]] == [False, True]
    assert cli("index", "verify", place.to, "--hashes").code == 0


def test_a_planned_build_that_was_pruned_is_not_built_in_vain(cli, publish, serve):
    Path("matrix.toml").write_text(f"""
matrix = {{ rocm = "7.2", torch = "2.13.0", python = "3.12", formats = "wheel" }}
index = {{ url = "{serve("index")}", upload = "index" }}
packages.saxpy = {{ version = "1.0" }}
""")
    publish("index", *(saxpy(version, tag="cp312-cp312-linux_x86_64", built=None) for version in ("1.0", "2.0")))
    assert cli("index", "prune", "--keep", 1, "--yes").code == 0
    result = cli("matrix", "--missing")
    assert result.code == 1 and "is now pruned" in result.err and "build-number" in result.err
    assert "ABSENT" in cli("status", "--index").out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["index"], "--keep N"),
        (["index", "--keep", "0", "--package", "sapxy"], "did you mean 'saxpy'"),
        (["elsewhere", "--keep", "0"], "holds no index"),
        (["http://127.0.0.1:1", "--keep", "0"], "own tools"),
        (["index", "--keep", "0", "--package", ""], "--package is empty"),
        (["index", "--keep", "0", "--rocm", "7.2", "--rocm", " "], "--rocm is empty"),
        (["index/rocm7.2", "--keep", "0"], "name the whole index"),
        (["--keep", "0"], "no index is named"),
    ],
)
def test_a_mistake_deletes_nothing(cli, publish, arguments, advice):
    publish("index", saxpy("1.0"))
    before = snapshot(Path())
    result = cli("index", "prune", "--yes", *arguments)
    assert (result.code, advice in result.err) == (2, True), result.err
    assert snapshot(Path()) == before
