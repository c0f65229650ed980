"""Tiny installable artifacts with no compiled code, and a crawler that checks an index as a stranger would."""

import base64
import hashlib
import io
import json
import re
import tarfile
import zipfile
from urllib.parse import unquote

import zstandard

LABEL = "rocm7.2.torch2.13.0"
TORCH = "2.13.0+rocm7.2"


def record(fingerprint="f" * 16, **more):
    return {
        "schema": 1,
        "rocm": "7.2",
        "torch": "2.13.0",
        "torch_requirement": f"torch=={TORCH}",
        "torch_index_url": "https://torch.invalid/rocm7.2",
        "gpus": ["gfx90a", "gfx942"],
        "device_code": False,
        "build_number": 0,
        "fingerprint": fingerprint,
        **more,
    }


UNPLANNED = record(fingerprint=None)
"""For a stand-in that has a planned name. With another fingerprint than the plan's, it would be out of date."""


def _zip(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return path


def wheel(
    folder,
    name="saxpy",
    version=f"1.0+{LABEL}",
    *,
    tag="py3-none-any",
    requires=(f"torch=={TORCH}",),
    payload=b"",
    built=record(),  # noqa: B008
    headers="Requires-Python: >=3.9\n",
):
    stem = f"{name.replace('-', '_')}-{version}"
    lines = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}{lines}"
    files = {
        f"{re.sub(r'[-.]', '_', name).lower()}/data": payload,
        f"{stem}.dist-info/METADATA": metadata.encode(),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode(),
    }
    if built:
        files[f"{stem}.dist-info/rocm-build.json"] = json.dumps({"package": name, **built}).encode()
    listed = "".join(
        f"{path},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for path, data in files.items()
    )
    files[f"{stem}.dist-info/RECORD"] = f"{listed}{stem}.dist-info/RECORD,,\n"
    return _zip(folder / f"{stem}-{tag}.whl", files)


def libtorch(folder, name="libtorch-2.13.0+rocm7.2.src-linux_x86_64.zip", built=record()):  # noqa: B008
    config = 'add_library(torch INTERFACE IMPORTED)\nmessage(STATUS "our torch for $ENV{PYTORCH_ROCM_ARCH}")\n'
    files = {"libtorch/share/cmake/Torch/TorchConfig.cmake": config}
    return _zip(folder / name, files | ({"libtorch/rocm-build.json": json.dumps(built)} if built else {}))


def conda(
    folder,
    name="saxpy",
    version="1.0",
    build="rocm7.2_torch2.13.0_py312_0",
    *,
    depends=(),
    payload=b"",
    built=record(),  # noqa: B008
    suffix=".conda",
    subdir="linux-64",
    files=(),
):
    def tar(files, mode="w"):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode=mode) as archive:
            for path, data in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return buffer.getvalue()

    stem, number = f"{name}-{version}-{build}", int(build.rpartition("_")[2])
    content = {f"share/{name}.txt": stem.encode() + payload, **dict(files)}
    paths = [
        {"_path": path, "path_type": "hardlink", "sha256": hashlib.sha256(data).hexdigest(), "size_in_bytes": len(data)}
        for path, data in content.items()
    ]
    index = {"name": name, "version": version, "build": build, "build_number": number}
    info = {
        "info/index.json": index | {"depends": list(depends), "subdir": subdir},
        "info/about.json": {"extra": {"rocm_build": built} if built else {}},
        "info/paths.json": {"paths_version": 1, "paths": paths},
    }
    info = {path: json.dumps(value).encode() for path, value in info.items()}
    path = folder / f"{stem}{suffix}"
    if suffix == ".tar.bz2":
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(tar(info | content, "w:bz2"))
        return path
    parts = {
        f"pkg-{stem}.tar.zst": zstandard.compress(tar(content)),
        f"info-{stem}.tar.zst": zstandard.compress(tar(info)),
    }
    return _zip(path, {"metadata.json": '{"conda_pkg_format_version": 2}', **parts})


def snapshot(root):
    """Every file of a directory index, by key."""
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def crawl(objects):
    """Follow every link of every page and check each hash. Gives the files that each kind of page lists."""
    listed = {"html": set(), "json": set(), "conda": set(), "zst": set()}

    def follow(kind, folder, href, sha256=None, metadata=None):
        assert "+" not in href
        key = folder + unquote(href)
        assert (f"{key}index.html" if key.endswith("/") else key) in objects, f"broken link to {key}"
        if sha256:
            assert hashlib.sha256(objects[key]).hexdigest() == sha256, key
            listed[kind].add(key)
        if metadata:
            assert hashlib.sha256(objects[f"{key}.metadata"]).hexdigest() == metadata

    for key, data in objects.items():
        name = key.rpartition("/")[2]
        folder = key.removesuffix(name)
        if name == "index.html":
            assert b"</html>" in data
            for href, sha256, rest in re.findall(r'<a href="([^"#]+)(?:#sha256=(\w+))?"([^>]*)>', data.decode()):
                metadata = re.search(r'data-core-metadata="sha256=(\w+)"', rest)
                follow("html", folder, href, sha256, metadata and metadata[1])
        elif name == "index.json":
            page = json.loads(data)
            for project in page.get("projects", []):
                assert f"{folder}{project['name']}/index.json" in objects
            for file in page.get("files", []):
                metadata = file["core-metadata"] and file["core-metadata"]["sha256"]
                follow("json", folder, file["url"], file["hashes"]["sha256"], metadata)
        elif name in ("repodata.json", "repodata.json.zst"):
            packed = name.endswith(".zst")
            page = json.loads(zstandard.decompress(data) if packed else data)
            assert folder == "conda/noarch/" or "conda/noarch/repodata.json" in objects
            for filename, entry in (page["packages"] | page["packages.conda"]).items():
                follow("zst" if packed else "conda", folder, filename, entry["sha256"])
    return listed


def offered(objects):
    """The names of the files on offer, in an index whose pages must all agree."""
    listed = crawl(objects)
    assert listed["html"] == listed["json"]
    assert listed["conda"] == listed["zst"]
    for label, project, _ in (key.split("/") for key in listed["html"]):
        assert f'href="{project}/"'.encode() in objects[f"{label}/index.html"]
        assert f'href="{label}/"'.encode() in objects["index.html"]
    return {key.rpartition("/")[2] for key in listed["html"] | listed["conda"]}
