import json

import pytest

from planner.index.reader import published
from tests.index.artifacts import LABEL, conda, offered, snapshot, wheel


@pytest.fixture
def files(publish, tmp_path):
    files = {
        "1.0": wheel(tmp_path),
        "1.1": wheel(tmp_path, version=f"1.1+{LABEL}"),
        "1.1 on 7.1": wheel(tmp_path, version="1.1+rocm7.1.torch2.13.0"),
        "1.1 for conda": conda(tmp_path, version="1.1"),
    }
    publish("index", *files.values())
    return files


def yanked(files):
    found = [
        published("index", label, "saxpy", kind) for label in ("rocm7.1", "rocm7.2") for kind in ("wheel", "conda")
    ]
    names = {file.filename for listed in found for file in listed if file.yanked}
    return {key for key, path in files.items() if path.name in names}


@pytest.mark.parametrize(
    ("what", "expected"),
    [
        ("Saxpy==1.1", {"1.1", "1.1 on 7.1", "1.1 for conda"}),
        ("saxpy<1.1", {"1.0"}),
        ("saxpy>=1.0,<=1.1 --rocm 7.1", {"1.1 on 7.1"}),
        ("saxpy --format conda --python 3.12 --torch 2.13", {"1.1 for conda"}),
        ("--package saxpy --rocm 7.2 --python >=3.9", {"1.0", "1.1", "1.1 for conda"}),
        (f"saxpy==1.1+{LABEL}", {"1.1", "1.1 for conda"}),
        (f"wheelhouse/saxpy-1.0+{LABEL}-py3-none-any.whl", {"1.0"}),
        ("saxpy-1.1-rocm7.2_torch2.13.0_py312_0.conda", {"1.1 for conda"}),
    ],
)
def test_yank_and_undo(cli, files, tmp_path, what, expected):
    before = snapshot(tmp_path / "index")
    assert cli("yank", *what.split(), "--from", "index", "--dry-run").out.count("would yank") == len(expected)
    assert snapshot(tmp_path / "index") == before
    assert cli("yank", *what.split(), "--from", "index").out.count("yanked") == len(expected)
    assert yanked(files) == expected
    assert (files["1.1 for conda"].name in offered(snapshot(tmp_path / "index"))) != ("1.1 for conda" in expected)
    assert cli("yank", *what.split(), "--from", "index", "--undo").out.count("restored") == len(expected)
    assert yanked(files) == set()
    assert offered(snapshot(tmp_path / "index")) == {path.name for path in files.values()}


@pytest.mark.parametrize(("what", "count"), [("torch==2.13.0", 4), ("torch==2.13.0+rocm7.2.src", 2), ("pytorch<3", 4)])
def test_torch_is_one_package_in_both_formats(cli, publish, tmp_path, what, count):
    for label, build in (("rocm7.2", "py312_0"), ("rocm7.2.src", "src_py312_0")):
        wheel(tmp_path, "torch", f"2.13.0+{label}", requires=())
        conda(tmp_path, "pytorch", "2.13.0", f"rocm7.2_torch2.13.0_{build}")
    publish("index", tmp_path)
    lines = cli("yank", what, "--from", "index").out.splitlines()
    assert (len(lines), sum(line.endswith(".conda") for line in lines)) == (count, count // 2)


def test_a_reason_stays_text_and_outlives_a_publish_and_another_yank(cli, publish, files, tmp_path):
    cli("yank", "saxpy==1.0", "--from", "index", "--reason", '"><script>\nbad')
    publish("index", *files.values())
    assert "unchanged" in cli("yank", "saxpy==1.0", "--from", "index").out
    folder = tmp_path / "index/rocm7.2/saxpy"
    assert 'data-yanked="&quot;&gt;&lt;script&gt; bad"' in (folder / "index.html").read_text()
    reasons = [file["yanked"] for file in json.loads((folder / "index.json").read_text())["files"]]
    assert reasons == ['"><script> bad', False]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["saxpy"], "NAME==VERSION"),
        (["sapxy==1.0"], "did you mean 'saxpy'"),
        (["saxpy==1.0", "saxpy==3"], "1.1, 1.0"),
        (["saxpy==1.0", "--python", "3.10"], "serve other Pythons too"),
        ([], "say which files"),
        (["--rocm", "7.2", "--package", ""], "--package is empty"),
        (["saxpy==1.0", "--rocm", "7.1"], "no file in"),
        ([f"saxpy-1.0+{LABEL}-py2-none-any.whl"], "did you mean"),
        (["saxpy==1.0", "--undo", "--reason", "x"], "--undo"),
        (["saxpy==1.0", "--from", "http://127.0.0.1"], "own tools"),
        (["saxpy==1.0", "--from", "elsewhere"], "holds no index"),
    ],
)
def test_a_mistake_yanks_nothing(cli, files, arguments, advice):
    result = cli("yank", "--from", "index", *arguments)
    assert (result.code, advice in result.err) == (2, True), result.err
    assert yanked(files) == set()
