"""matrix.toml as people write it, and as they get it wrong."""

import codecs
import json
from pathlib import Path

import jsonschema
import pytest
import tomlkit

from planner.matrix.schema import SCHEMA_FILE

PLAIN = {"rocm": '["7.1"]', "torch": '["2.10.0"]', "python": '["3.10"]', "gpus": '["gfx942", "gfx1100"]'}
REST = '[index]\nurl = "https://example.com/whl"\n[packages.saxpy]\npath = "saxpy"\n'


def text(rest=REST, **keys):
    return "[matrix]\n" + "".join(f"{key} = {value}\n" for key, value in {**PLAIN, **keys}.items()) + rest


@pytest.fixture
def show(write, cli):
    def run(content):
        write().write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("show", "--json")

    return run


@pytest.mark.parametrize(
    "content",
    [
        *(text(python=value) for value in ("[3.10]", "3.10", '"cp310"', '"3.10.14"', '"Python 3.10"', '"CP310"')),
        *(text(rocm=value) for value in ("7.1", '"rocm7.1"', '"ROCm 7.1"', '"7.1.1"')),
        *(text(torch=value) for value in ("2.10", '"v2.10.0"', '"==2.10"')),
        *(text(gpus=value) for value in ('"gfx942;gfx1100"', '["AMD Instinct MI300X", "GFX1100"]', '"gfx1100 gfx942"')),
        text(REST.replace('/whl"', '/whl/"').replace('"saxpy"', '"./saxpy/"')),
        text(REST.replace("packages.saxpy", "Packages.SAXPY").replace("url", "URL")),
        codecs.BOM_UTF8 + text().replace("\n", "\r\n").encode(),
        text().encode("utf-16"),
    ],
)
def test_every_spelling_gives_the_same_plan(show, content):
    assert show(content).json == show(text()).json


def test_a_feature_suffix_is_kept(show):
    assert show(text(gpus='"GFX90A:xnack-"')).json["builds"][-1]["gpus"] == ["gfx90a:xnack-"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (text(pyhton='"3.12"'), "matrix.pyhton: unknown key; did you mean 'python'?"),
        (text(gpus='"gfx924"'), "matrix.gpus[0]: unknown GPU 'gfx924'; did you mean"),
        (text(gpus='"gfx1100:xnack+"'), "gfx1100 has no features"),
        (text(python="3.1"), "unknown Python '3.1'; did you mean '3.10'?"),
        (text(torch='"2.10.0+rocm7.0"'), 'is built for ROCm 7.0, but `rocm` is 7.1; write rocm = "7.0"'),
        (text(torch="2.13.0"), "put each version and name in quotes"),
        (text(rocm="[]"), "matrix.rocm: the list is empty"),
        (text(formats='"whel"'), "did you mean 'wheel'?"),
        (text(REST.replace('"saxpy"', '"saxpi"')), "there is no folder 'saxpi'; did you mean 'saxpy'?"),
        (text(REST.replace('"saxpy"', '".."')), "outside the folder of the matrix file"),
        (text(REST.replace("packages.saxpy", "packages.other")), "is named 'saxpy'; write [packages.saxpy]"),
        (text(REST + 'needs = "saxpy"'), "these need each other"),
        (text(REST + 'git = "https://example.com/x"'), "path and git are each a source"),
        (text('[packages.x]\nurl = "https://example.com/x.tar"'), "`url` needs `sha256`"),
        (text("[packages.libtroch]"), "did you mean 'libtorch'?"),
        (text(REST.replace("url = ", 'upload = "gs://b"\nurl = ')), "index.upload: 'gs://b' is not a place"),
        (text(""), "nothing to build"),
        ('test = "true"\n' + text(), "test: unknown key; put it under [packages.NAME]"),
        ("schema = 2\n" + text(), "reads schema 1, not 2; upgrade it"),
        (b"\xff" + text().encode(), "line 1 is not UTF-8"),
        (text().replace("\n", "\r"), "save the file with LF or CRLF line ends"),
        (f"```toml\n{text()}\n```", "Markdown's fence"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (text(gpus=json.dumps("x," * 350_000)), "matrix.gpus: it has 700,000 characters, and the limit is 4,096"),
        (text(gpus=json.dumps(["x"] * 100_000)), "matrix.gpus: the list is longer than the limit of 1,000"),
        (text(f'[packages.x]\ngit = "{"a" * 700_000}"'), "packages.x.git: it has 700,000 characters"),
        (text() + "#" * 1_000_000, "larger than the limit of 1 MB"),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_names_the_file_the_key_and_a_fix(show, content, said):
    result = show(content)
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith("error: matrix.toml: ")
    assert said in result.err


def test_all_problems_come_at_once(show):
    errors = show(text(REST + "bild-number = 1", rocm='"x"', gpus='["nope", "MI999"]')).err.splitlines()
    assert [error.split(": ")[2] for error in errors] == [
        "matrix.rocm[0]",
        "matrix.gpus[0]",
        "matrix.gpus[1]",
        "packages.saxpy.bild-number",
    ]


@pytest.mark.parametrize("line", ['git = "https://me:hunter2@example.com/x"', "git = https://me:hunter2@example.com/x"])
def test_a_password_is_refused_and_not_repeated(show, line):
    result = show(text(f"[packages.x]\n{line}"))
    assert result.code == 2
    assert "hunter2" not in result.err


def test_a_plan_over_the_limit_is_refused(write, cli):
    packages = "".join(f'[packages.p{number}]\nversion = "1"\n' for number in range(1000))
    write(packages, rocm=">=5", torch=">=2", python=">=3.9", formats=None)
    result = cli("render")
    assert result.code == 2
    assert "over the limit of 100,000 builds" in result.err
    assert not Path("recipes").exists()


def test_the_json_schema_takes_the_example_and_refuses_a_typo():
    schema = json.loads(SCHEMA_FILE.read_text())
    example = tomlkit.parse((Path(__file__).parents[2] / "matrix.toml").read_text()).unwrap()
    jsonschema.validate(example, schema)
    example["packages"]["saxpy"]["pth"] = "."
    with pytest.raises(jsonschema.ValidationError, match="pth"):
        jsonschema.validate(example, schema)
