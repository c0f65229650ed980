import re
from html import unescape
from pathlib import Path

from tests.index.artifacts import LABEL, TORCH, conda, libtorch, record, wheel


def table():
    """The front page's rows, as the text of their cells."""
    rows = re.findall(r"<tr data-.*?</tr>", Path("index/index.html").read_text(), re.DOTALL)
    cells = (re.findall(r"<td.*?</td>", re.sub("<button.*</button>", "", row), re.DOTALL) for row in rows)
    return [[unescape(re.sub("<[^>]*>", "", cell)) for cell in row] for row in cells]


def test_the_grid_shows_the_newest_build_of_each_cell(cli, publish, tmp_path):
    for version, python in [("1.9", "cp39"), ("1.9", "cp312"), ("1.10", "cp312"), ("1.10", "cp313"), ("2.0", "cp312")]:
        wheel(tmp_path, version=f"{version}+{LABEL}", tag=f"{python}-{python}-linux_x86_64")
    wheel(tmp_path, version="1.0+rocm10.0.torch2.15.0", tag="cp310-abi3-linux_x86_64", built=record(gpus=["gfx950"]))
    publish("index", tmp_path)
    cli("yank", "saxpy==2.0", "--from", "index")
    assert [row[:-1] for row in table()] == [
        ["10.0", "2.15.0", "1.0", "wheel", "any", "gfx950"],
        ["7.2", "2.13.0", "1.10", "wheel", "\N{EN DASH}", "✓", "✓", "gfx90a gfx942"],
        ["7.2", "2.13.0", "1.9", "wheel", "✓", "\N{EN DASH}", "\N{EN DASH}", "gfx90a gfx942"],
    ]


def test_its_commands_are_those_of_plan_use(cli, ours, tmp_path):
    Path("matrix.toml").write_text(
        """
matrix = { rocm = "7.2", torch = "2.13.0", python = ["3.12", "3.13"] }
index = { url = "URL", upload = "index" }
packages.saxpy = { version = "1.0" }
""".replace("URL", ours.url)
    )
    files = wheel(tmp_path, built=None), conda(tmp_path, built=None), libtorch(tmp_path)
    assert cli("publish", "--skip-audit", *files).code == 0
    curl, pip, install = (row[-1] for row in table())
    assert pip == cli("use", "saxpy").out.strip() and f"torch=={TORCH}" in pip
    assert cli("use", "saxpy", "--for", "conda").out.startswith(install)
    assert curl.endswith(f" {ours.url}/rocm7.2/libtorch/libtorch-2.13.0%2Brocm7.2.src-linux_x86_64.zip")


def test_what_a_file_says_stays_text_and_no_password_is_shown(publish, tmp_path):
    built = record('"><img>', gpus=['"><img>'], torch_index_url="https://me:hunter2@torch.invalid/<img>")
    publish("index", wheel(tmp_path, built=built, headers='Requires-Python: "><img>\n'))
    for path in Path("index").rglob("*"):
        assert path.suffix != ".html" or "<img>" not in path.read_text()
        assert path.suffix not in (".html", ".json") or "hunter2" not in path.read_text()
    assert table()[0][-2] == '"><img>'
