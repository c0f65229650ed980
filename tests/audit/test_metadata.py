import hashlib
import json
import subprocess
import sys
from base64 import urlsafe_b64encode

import pytest
from rattler import MatchSpec, PackageRecord

from planner.audit.checks import audit
from tests.audit.artifacts import (
    CONDA_PIN,
    PIN,
    VERSION,
    conda,
    ids,
    library,
    libtorch,
    only_problem,
    record,
    unzipped,
    wheel,
    zipped,
)

RECORD = f"op-{VERSION}.dist-info/RECORD"


def renamed(path, old, new):
    return path.rename(path.with_name(path.name.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("1.0+", "1.1+", "1.1+rocm7.2.torch2.13.0 in the file name, 1.0+rocm7.2.torch2.13.0 in the dist-info folder"),
        ("op-", "other-", "the name is other in the file name"),
        ("-cp312-cp312", "-cp313-cp313", "the tags are cp313"),
        ("-cp312-cp312", "-1-cp312-cp312", "the build tag is 1 in the file name, absent in WHEEL"),
        ("-cp312-cp312", "", "cannot read its file name"),
    ],
)
def test_a_renamed_wheel(tmp_path, old, new, said):
    assert said in only_problem(renamed(wheel(tmp_path), old, new), "version-filename-mismatch")


def test_a_renamed_platform_is_a_note(tmp_path):
    report = audit(renamed(wheel(tmp_path), "linux", "manylinux_2_39"))
    assert not report.problems
    assert "manylinux_2_39" in report.notes[0]


def test_other_renamed_packages(tmp_path):
    assert ids(renamed(conda(tmp_path), "_0.", "_1.")) == ["version-filename-mismatch"]
    path = libtorch(tmp_path, {"libtorch_hip.so": library()})
    assert ids(renamed(path, "rocm7.2", "rocm7.1")) == ["version-filename-mismatch"]


def test_the_label_against_the_build_record(tmp_path):
    path = wheel(tmp_path, built=record(torch="2.12.0"), requires=["torch==2.12.0+rocm7.2"])
    assert "2.13.0 in the label, 2.12.0 in the build record" in only_problem(path, "version-filename-mismatch")


def test_a_wheel_from_the_wheel_tool_is_good(tmp_path):
    run = [sys.executable, "-m", "wheel", "tags", "--build", "2", "--remove", wheel(tmp_path, name="My.Op")]
    subprocess.run(run, check=True, capture_output=True)
    assert ids(next(tmp_path.glob("*-2-cp312*.whl"))) == []


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"op/a.py": b"b"}, "RECORD has the wrong hash or size for op/a.py"),
        ({"op/b.py": b"b"}, "RECORD does not list op/b.py"),
        ({"op/a.py": None}, "RECORD lists files that are not there: op/a.py"),
        ({RECORD: None}, f"it has no {RECORD}"),
    ],
)
def test_a_wheel_changed_after_packing(tmp_path, changes, said):
    path = wheel(tmp_path, {"op/_C.so": library(), "op/a.py": b"a"})
    zipped(path, {name: data for name, data in (unzipped(path) | changes).items() if data})
    assert only_problem(path, "record-mismatch") == said


@pytest.mark.parametrize(("algorithm", "found"), [("sha512", []), ("md5", ["record-mismatch"])])
def test_record_may_use_a_stronger_hash(tmp_path, algorithm, found):
    path = wheel(tmp_path)
    files = unzipped(path) | {"a,b.py": b"a"}
    digest = urlsafe_b64encode(hashlib.new(algorithm, b"a").digest()).rstrip(b"=")
    files[RECORD] += b'"a,b.py",%s=%s,1\r\n' % (algorithm.encode(), digest)
    assert ids(zipped(path, files)) == found


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_a_conda_package_changed_after_packing(tmp_path, suffix):
    files = {"lib/a.so": library(), "lib/b.so": "a.so", "a.py": b"a"}
    assert ids(conda(tmp_path, files, suffix=suffix)) == []
    assert "a.py" in only_problem(conda(tmp_path, files, suffix=suffix, later={"a.py": b"b"}), "record-mismatch")


@pytest.mark.parametrize(
    ("requires", "found"),
    [
        (["Torch (===2.13.0+rocm7.2)", "torch>=2"], []),
        (['torch==2.13.0+rocm7.2; sys_platform == "linux" and python_version == "3.12"'], []),
        (["torch @ https://example.com/torch-2.13.0%2Brocm7.2-cp312-cp312-linux_x86_64.whl"], []),
        ([], ["torch-swapped"]),
        (["torch"], ["torch-swapped"]),
        (["torch==2.13.0"], ["torch-swapped"]),
        (["torch==2.13.0+cu130"], ["torch-swapped"]),
        (['torch==2.13.0+rocm7.2; extra == "rocm"'], ["torch-swapped"]),
        (['torch==2.13.0+rocm7.2; python_version < "3.12"'], ["torch-swapped"]),
        (["torch==2.12.0+rocm7.2"], ["torch-abi-mismatch"]),
        (["torch==2.13.0+rocm7.1"], ["torch-abi-mismatch"]),
        (["torch==2.13.0+rocm7.2.src"], ["torch-abi-mismatch"]),
    ],
)
def test_the_pin_of_a_wheel(tmp_path, requires, found):
    assert ids(wheel(tmp_path, requires=requires)) == found


def test_only_a_package_for_torch_needs_a_pin(tmp_path):
    assert ids(wheel(tmp_path, version="1.0", requires=())) == []
    assert ids(wheel(tmp_path, library(needs=("libc10.so",)), version="1.0", requires=())) == ["torch-swapped"]


@pytest.mark.parametrize("line", ["torch @ https://me:secret@example.com/torch.whl", "torch @@ https://me:secret@x y"])
def test_a_password_in_a_requirement_is_not_repeated(tmp_path, cli, line):
    result = cli("audit", wheel(tmp_path, requires=[line]))
    assert result.code
    assert "secret" not in result.out + result.err


@pytest.mark.parametrize(
    ("depends", "found"),
    [
        (["pytorch ==2.13.0 rocm7.2_torch2.13.0_py312_0"], []),
        (["pytorch=2.13.0=*rocm*"], []),
        (["pytorch 2.13.0.* rocm*", "pytorch >=2"], []),
        (["libtorch 2.13.0 rocm7.2_torch2.13.0_*"], []),
        (["pytorch-lightning"], ["torch-swapped"]),
        (["pytorch 2.13.0"], ["torch-swapped"]),
        (["pytorch 2.13.0 cuda*"], ["torch-swapped"]),
        (["pytorch >=2.13 rocm*"], ["torch-abi-mismatch"]),
        (["pytorch 2.13.0 rocm7.1_*"], ["torch-abi-mismatch"]),
        (["pytorch 2.12.0 rocm7.2_torch2.12.0_*"], ["torch-abi-mismatch"]),
    ],
)
def test_the_pin_of_a_conda_package(tmp_path, depends, found):
    assert ids(conda(tmp_path, depends=depends)) == found


def pytorch_record(folder, build):
    index = {"name": "pytorch", "version": "2.13.0", "build": build, "build_number": 0, "subdir": "linux-64"}
    (folder / "index.json").write_text(json.dumps(index))
    return PackageRecord.from_index_json(folder / "index.json")


@pytest.mark.parametrize("build", ["rocm7.2_torch2.13.0_py312_0", "rocm7.2_torch2.13.0_src_py312_0"])
def test_the_recommended_conda_pin_admits_only_its_own_torch(tmp_path, build):
    (problem,) = audit(conda(tmp_path, build=build, depends=[])).problems
    pin = problem.fix.split("`")[1]
    twins = ["rocm7.2_torch2.13.0_py312_0", "rocm7.2_torch2.13.0_src_py312_0"]
    assert [twin for twin in twins if MatchSpec(pin).matches(pytorch_record(tmp_path, twin))] == [build]
    assert ids(conda(tmp_path, build=build, depends=[pin])) == []


def test_a_package_that_links_no_torch_and_names_no_rocm_may_serve_every_torch(tmp_path):
    assert ids(wheel(tmp_path, version="1.0", requires=["torch>=2"])) == []
    assert ids(wheel(tmp_path, version="1.0+rocm7.2", requires=["torch>=2"])) == ["torch-swapped"]
    assert ids(conda(tmp_path, build="rocm7.2_0", depends=["pytorch>=2"])) == ["torch-swapped"]


def test_an_adapter_for_torch_beside_kernels_that_need_no_torch(tmp_path):
    plain = {"version": "1.0", "requires": []}
    files = {"adapter.so": library(fatbin=None, needs=("libc10.so", "libkernels.so")), "libkernels.so": library()}
    assert ids(wheel(tmp_path, files, **plain)) == ["torch-swapped"]

    report = audit(wheel(tmp_path, files | {"standalone.so": library()}, **plain))
    assert not report.problems
    assert report.notes[0].endswith("requires no torch: adapter.so")


@pytest.mark.parametrize("label", ["gitfc14c65", "rocm7.2.0.lw.git7e1940d4", "rocmsdk20260101"])
def test_the_pin_of_a_torch_that_came_with_an_image(tmp_path, label):
    pin = f"torch==2.13.0+{label}"
    built = record(torch_requirement=pin)
    assert ids(wheel(tmp_path, requires=[pin], built=built)) == []
    (problem,) = audit(wheel(tmp_path, requires=["torch==2.13.0+cu130"], built=built)).problems
    assert (problem.id, problem.fix.split("`")[1]) == ("torch-swapped", pin)


@pytest.mark.parametrize(
    ("requirement", "refused"),
    [
        *((name, True) for name in ("cupy-cuda11x", "spconv_cu120", "nvidia-cublas-cu12", "nvidia-cuda-runtime>=13")),
        *((name, True) for name in ("cuda-python", "jax[cuda12]", "torchvision==0.20.1+cu124", "onnxruntime-gpu")),
        *((name, False) for name in ("cupy-rocm-7-0", "nvidia-ml-py", "barracuda", "torchvision==0.28.0+rocm7.2")),
        *((f"cupy-cuda12x; {marker}", False) for marker in ('extra == "cuda"', 'sys_platform == "win32"')),
    ],
)
def test_a_requirement_that_is_for_cuda(tmp_path, requirement, refused):
    assert ids(wheel(tmp_path, requires=[PIN, requirement])) == ["requires-cuda"] * refused


def test_a_conda_package_may_not_require_cuda_either(tmp_path):
    assert "cuda-version" in only_problem(conda(tmp_path, depends=[CONDA_PIN, "cuda-version >=12"]), "requires-cuda")
