"""`plan index list` and `verify`, and publishing over damage."""

import json
import shutil
from pathlib import Path

import pytest

from planner.index.stores.directory import Directory
from tests.index.artifacts import LABEL, conda, crawl, libtorch, offered, record, snapshot, wheel

FOLDER = "rocm7.2/saxpy"
WHEEL = f"{FOLDER}/saxpy-1.0+{LABEL}-py3-none-any.whl"
YANKED = f"{FOLDER}/saxpy-0.9+{LABEL}-py3-none-any.whl"


@pytest.fixture
def fill(cli, publish, tmp_path):
    """Publish one file of each format, and a yanked wheel and conda package. Gives the folder of the originals."""

    def run(to):
        house = tmp_path / "wheelhouse"
        for version in ("0.9", "1.0"):
            wheel(house, version=f"{version}+{LABEL}")
            conda(house, version=version)
        libtorch(house)
        publish(to, house)
        assert cli("yank", "saxpy==0.9", "--reason", "a <bad> sum", "--from", to).code == 0
        return house

    return run


def found(cli, *arguments, code=1):
    result = cli("index", "verify", "--json", *arguments)
    assert result.code == code, result.err
    return {(problem["id"], problem["key"]) for problem in result.json["problems"]}


def listed(cli, *arguments):
    return {file["key"]: file for file in cli("index", "list", "--json", *arguments).json["files"]}


def test_list_shows_what_is_there_with_no_matrix(cli, fill, place):
    fill(place.to)
    Path("matrix.toml").write_text("not even TOML")
    files = listed(cli, place.to)
    assert len(files) == 5
    assert (files[YANKED]["yank_reason"], files[WHEEL]["gpus"]) == ("a <bad> sum", ["gfx90a", "gfx942"])
    assert set(listed(cli, place.to, "--package", "Saxpy", "--format", "wheel")) == {WHEEL, YANKED}
    assert len(listed(cli, place.to, "--rocm", "7.2", "--torch", "2.13", "--python", "3.13")) == 2
    assert listed(cli, place.to, "--rocm", "7.1") == {}
    [line] = [line for line in cli("index", "list", place.to).out.splitlines() if line.startswith(YANKED)]
    assert line.endswith("gfx90a gfx942  not audited  yanked: a <bad> sum")
    assert "did you mean 'saxpy'" in cli("index", "list", place.to, "--package", "sapxy").err


def test_a_sound_index_is_left_alone_and_no_file_is_read(cli, fill, monkeypatch):
    fill("index")
    before, read = snapshot(Path("index")), []
    for name in ("read", "open", "stream"):
        real = getattr(Directory, name)
        monkeypatch.setattr(Directory, name, lambda store, key, real=real: read.append(key) or real(store, key))
    assert found(cli, "index", "--repair", code=0) == set()
    assert snapshot(Path("index")) == before
    assert not [key for key in read if key.endswith((".whl", ".zip", ".conda"))]
    assert found(cli, "index", "--hashes", code=0) == set()
    assert WHEEL in read


@pytest.mark.parametrize("content", [None, b"", b"{"], ids=["lost", "empty", "cut"])
def test_any_page_record_or_metadata_is_made_again(cli, fill, content):
    fill("index")
    before, files = snapshot(Path("index")), listed(cli, "index")
    for key in before:
        if key.endswith((".whl", ".zip", ".conda", ".lock")):
            continue
        Path("index", key).unlink()
        if content is not None:
            Path("index", key).write_bytes(content)
        assert any(name in (key, key.removesuffix(".metadata")) for _, name in found(cli, "index")), key
        found(cli, "index", "--repair", code=0)
        assert found(cli, "index", code=0) == set(), key
        assert offered(snapshot(Path("index"))) == offered(before)
        after = listed(cli, "index")
        assert all(after[name]["yanked"] == file["yanked"] for name, file in files.items()), key
        assert (after[WHEEL], after[YANKED]) == (files[WHEEL], files[YANKED]), key


def test_the_files_alone_make_an_index(cli, fill, place):
    house = fill(place.to)
    for key in place.objects():
        if not key.endswith((".whl", ".zip", ".conda")):
            place.put(key, None)
    assert ("lost-record", f"{FOLDER}/files.json") in found(cli, place.to, "--repair", code=0)
    assert offered(place.objects()) == {path.name for path in house.iterdir()}
    assert found(cli, place.to, "--hashes", code=0) == set()


@pytest.mark.parametrize("page", ["index.json", "index.html"])
def test_either_page_remembers_the_yanks_and_hashes_of_a_lost_record(cli, fill, page):
    fill("index")
    for name in ("files.json", page):
        Path("index", FOLDER, name).unlink()
    Path("index", WHEEL).write_bytes(wheel(Path("other"), payload=b"swapped").read_bytes())
    assert "is lost" in cli("index", "verify", "index", "--repair").err
    assert {key: file["yank_reason"] for key, file in listed(cli, "index", "--format", "wheel").items()} == {
        YANKED: "a <bad> sum"
    }


DAMAGE = {
    "lost": (lambda data: None, "lost-file", []),
    "empty": (lambda data: b"", "damaged-file", []),
    "same size": (lambda data: data[::-1], "damaged-file", ["--hashes"]),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_lost_file_leaves_the_pages_until_its_own_bytes_return(cli, publish, fill, place, tmp_path, kind):
    spoil, harm, options = DAMAGE[kind]
    house = fill(place.to)
    place.put(YANKED, spoil(place.objects()[YANKED]))
    assert found(cli, place.to, *options) == {(harm, YANKED)}
    assert f"{YANKED} is lost" in cli("index", "verify", place.to, "--repair", *options).err
    assert YANKED not in crawl(place.objects())["html"]
    assert found(cli, place.to, "--hashes", code=0) == set()

    rebuilt = wheel(tmp_path / "rebuilt", version=f"0.9+{LABEL}", payload=b"later")
    assert "build-number" in publish(place, rebuilt, "--skip-existing", code=1).err
    publish(place, house)
    assert YANKED in crawl(place.objects())["html"]
    assert listed(cli, place.to)[YANKED]["yank_reason"] == "a <bad> sum"
    assert found(cli, place.to, "--hashes", code=0) == set()


def test_a_file_that_comes_back_from_a_backup_is_listed_again(cli, fill):
    fill("index")
    Path("index", YANKED).rename("backup")
    found(cli, "index", "--repair", code=0)
    Path("backup").rename(f"index/{YANKED}")
    assert found(cli, "index", "--repair", code=0) == {("unrecorded-file", YANKED)}
    assert listed(cli, "index")[YANKED]["yanked"]


@pytest.mark.parametrize(
    ("key", "content", "action", "after_rebuild"),
    [(WHEEL, b"", "repaired", "refused"), (WHEEL, None, "added", "refused")]
    + [(f"{WHEEL}.metadata", content, "repaired", "repaired") for content in (None, b"Name: other")],
)
def test_publishing_over_damage_mends_it_or_fails(cli, publish, place, tmp_path, key, content, action, after_rebuild):
    original, rebuilt = wheel(tmp_path), wheel(tmp_path / "rebuilt", payload=b"later", headers="Summary: later\n")
    publish(place, original)
    for path, expected in ((rebuilt, after_rebuild), (original, action)):
        place.put(key, content)
        result = publish(place, path, "--skip-existing", code=1 if expected == "refused" else 0)
        assert result.out.split() == [expected, WHEEL]
        assert bool(found(cli, place.to, "--hashes", code=result.code)) == (expected == "refused")
    assert place.objects()[WHEEL] == original.read_bytes()


def edit_record(**fields):
    path = Path("index", FOLDER, "files.json")
    data = json.loads(path.read_text())
    data["files"][1] |= fields
    path.write_text(json.dumps(data))


def test_a_yank_that_is_edited_into_a_record_counts(cli, fill):
    fill("index")
    edit_record(yanked=True)
    assert ("stale-page", f"{FOLDER}/index.html") in found(cli, "index", "--repair", code=0)
    assert Path("index", FOLDER, "index.html").read_text().count("data-yanked") == 2


@pytest.mark.parametrize(
    "fields",
    [{"yanked": 3}, {"gpus": "gfx942"}, {"size": None}, {"torch": "new"}, {"filename": "../../x"}, {"colour": "red"}],
    ids=str,
)
def test_a_wrong_value_in_a_record_is_named_and_the_record_is_kept(cli, publish, fill, fields):
    house = fill("index")
    edit_record(**fields)
    edited = Path("index", FOLDER, "files.json").read_bytes()
    assert f"files.json is damaged (files.1.{next(iter(fields))}" in publish("index", house, code=1).err
    assert found(cli, "index", "--repair", code=0) == {("damaged-record", f"{FOLDER}/files.json")}
    assert Path("index", FOLDER, "files.json.damaged").read_bytes() == edited
    assert publish("index", house).out.count("unchanged") == 5


def test_a_wrong_size_in_a_record_does_not_cost_the_file(cli, fill):
    fill("index")
    edit_record(size=1)
    found(cli, "index", "--repair", code=0)
    assert listed(cli, "index")[WHEEL]["size"] == Path("index", WHEEL).stat().st_size


def test_a_record_from_a_backup_undoes_no_yank_and_no_prune(cli, publish, fill, place):
    house = fill(place.to)
    backup = {key: data for key, data in place.objects().items() if key.endswith("files.json")}
    publish(place, *(wheel(house, version=f"{version}+{LABEL}") for version in ("2.0", "3.0")))
    assert cli("yank", "saxpy==1.0", "saxpy==3.0", "--reason", "wrong", "--from", place.to).code == 0
    assert cli("index", "prune", place.to, "--keep", 0, "--package", "libtorch", "--yes").code == 0
    before, yanks = offered(place.objects()), {key: file["yanked"] for key, file in listed(cli, place.to).items()}
    for key, data in backup.items():
        place.put(key, data)

    later = wheel(house, version=f"4.0+{LABEL}")
    for command in (["publish", "--skip-audit", later, "--to"], ["index", "prune", "--keep", 1, "--yes"]):
        assert "is older than its pages" in cli(*command, place.to).err
    assert ("old-record", f"{FOLDER}/files.json") in found(cli, place.to, "--repair", code=0)
    assert offered(place.objects()) == before
    assert {key: file["yanked"] for key, file in listed(cli, place.to).items()} == yanks
    assert "is pruned" in publish(place, libtorch(house / "other", built=record("a" * 16)), code=1).err
    assert found(cli, place.to, "--hashes", code=0) == set()


@pytest.mark.parametrize("make", [shutil.copytree, lambda folder, other: other.symlink_to(folder.resolve())])
def test_a_copy_of_a_folder_or_a_link_to_one_is_no_part_of_the_index(cli, publish, fill, make):
    fill("index")
    copies = {
        f"{FOLDER}.bak": FOLDER,
        f"{FOLDER}-old": FOLDER,
        "rocm7.3": "rocm7.2",
        "conda/linux-old": "conda/linux-64",
    }
    for other, folder in copies.items():
        make(Path("index", folder), Path("index", other))
    Path("index/rocm7.2/loop").symlink_to("loop")
    files, page = listed(cli, "index"), Path("index/rocm7.2/index.html").read_text()
    assert found(cli, "index", "--repair", code=0) == set()

    summary = json.loads(Path("index/summary.json").read_text())
    summary["folders"][f"{FOLDER}.bak"] = summary["folders"][FOLDER]  # As the first release's repair left it.
    for text in (json.dumps(summary), ""):
        Path("index/summary.json").write_text(text)
        assert found(cli, "index", "--repair", code=0)
        assert found(cli, "index", code=0) == set()
        assert (listed(cli, "index"), Path("index/rocm7.2/index.html").read_text()) == (files, page)


def test_a_folder_that_was_moved_to_another_disk_stays_a_part(cli, fill, tmp_path):
    fill("index")
    Path("index", FOLDER).rename("disk")
    Path("index", FOLDER).symlink_to(tmp_path / "disk")
    Path("index/summary.json").unlink()
    found(cli, "index", "--repair", code=0)
    assert (found(cli, "index", code=0), WHEEL in listed(cli, "index")) == (set(), True)


def test_what_is_not_ours_is_reported_and_never_touched(cli, fill, tmp_path):
    fill("index")
    wheel(tmp_path / "index/rocm7.2/theirs", "theirs")
    Path("index/rocm7.2/theirs/index.html").write_text("their page")
    misplaced = wheel(tmp_path / "index" / FOLDER, "other", built=record())
    before = snapshot(Path("index"))
    assert found(cli, "index", "--repair") == {
        ("foreign-page", "rocm7.2/theirs/index.html"),
        ("unrecorded-file", f"{FOLDER}/{misplaced.name}"),
    }
    assert snapshot(Path("index")) == before


@pytest.mark.parametrize(
    ("files", "code", "advice"),
    [
        ({}, 2, "holds no index"),
        ({"index.html": "x"}, 1, "not a page that plan wrote"),
        ({"summary.json": '{"schema": 9}'}, 1, "upgrade"),
    ],
)
def test_another_kind_of_folder_is_refused(cli, files, code, advice):
    Path("site").mkdir()
    for name, text in files.items():
        Path("site", name).write_text(text)
    result = cli("index", "verify", "site", "--repair")
    assert (result.code, advice in result.err) == (code, True), result.err
    assert snapshot(Path("site")).keys() == files.keys()


@pytest.mark.parametrize("folder", ["rocm7.2", "conda"])
def test_one_folder_of_an_index_is_not_taken_for_an_index(cli, fill, place, tmp_path, folder):
    fill(place.to)
    before = place.objects()
    for command in (["index", "list"], ["index", "verify", "--repair"], ["publish", wheel(tmp_path), "--to"]):
        result = cli(*command, f"{place.to}/{folder}")
        assert (result.code, result.err.endswith(f"name the whole index, {place.to}\n")) == (2, True), result.err
    assert place.objects() == before
