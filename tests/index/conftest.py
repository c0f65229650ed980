import base64
import hashlib
import os
import socket
import ssl
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from obstore.store import S3Store

from tests.index.artifacts import snapshot
from tests.index.consumers import Consumer, plain_index

KEY, SECRET = "planner-tests", "planner-tests-secret"
PASSWORD = "hunter2"


def free_port():
    """The port is left in TIME_WAIT. A server may then ask for it, but for a minute no other test is given it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


@contextmanager
def running(command, ready, log, env=None):
    """A server of our own, from when `ready` answers until the block ends."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **(env or {})})
    try:
        deadline = time.monotonic() + 120
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                if httpx.get(ready).status_code < 500:
                    break
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving_tls(authority, handler):
    """A server of ours on loopback, with a certificate from this authority. Gives its URL."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield f"https://localhost:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No matrix.toml, and no credentials, endpoints or proxies but those that a test sets."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("AWS_", "PLAN_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PLAN_CACHE", str(tmp_path.with_name(f"{tmp_path.name}-cache")))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def minio(tool, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    (folder / "data/wheels").mkdir(parents=True)
    command = [tool("minio"), "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"]
    env = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with running(command, f"http://{address}/minio/health/cluster", folder / "log", env):
        yield f"http://{address}"


@pytest.fixture(scope="module")
def pypiserver(tool, tmp_path_factory):
    """One index for all labels, which needs a password even to read."""
    folder, port = tmp_path_factory.mktemp("pypiserver"), free_port()
    (folder / "passwords").write_bytes(b"root:{SHA}" + base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()))
    command = [tool("pypi-server"), "run", "-i", "127.0.0.1", "-p", str(port), "--disable-fallback"]
    url = f"http://127.0.0.1:{port}"
    with running([*command, "-P", folder / "passwords", "-a", "update,list,download", folder], url, folder / "log"):
        yield url, f"{url}/simple"


@dataclass
class Place:
    """Somewhere to publish to, and a way to look at it that is not the planner's."""

    to: str
    bucket: S3Store | None = None

    def put(self, key, data):
        """Write an object, or with None delete it."""
        if self.bucket is None:
            path = Path(self.to, key)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if data is not None:
                path.write_bytes(data)
        elif data is None:
            self.bucket.delete(key)
        else:
            self.bucket.put(key, data)

    def objects(self):
        if self.bucket is None:
            return snapshot(Path(self.to))
        return {meta["path"]: bytes(self.bucket.get(meta["path"]).bytes()) for meta in self.bucket.list().collect()}


@pytest.fixture
def new_bucket(minio, monkeypatch):
    for name, value in {"ENDPOINT_URL": minio, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    def make():
        prefix = f"{uuid.uuid4().hex}/whl"
        return Place(f"s3://wheels/{prefix}", S3Store("wheels", prefix=prefix, client_options={"allow_http": True}))

    return make


@pytest.fixture(params=["directory", "s3"])
def new_place(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("new_bucket")
    return lambda: Place(str(tmp_path / uuid.uuid4().hex))


@pytest.fixture
def place(new_place):
    return new_place()


@pytest.fixture
def publish(cli):
    """`plan publish` of stand-ins, which have no device code to audit."""

    def run(to, *arguments, code=0):
        result = cli("publish", "--skip-audit", "--to", getattr(to, "to", to), *arguments)
        assert result.code == code, result.err
        return result

    return run


@pytest.fixture
def consumer(serve, tool, tmp_path):
    plain_index(
        tmp_path / "decoy",
        [
            *(("saxpy", version, "torch") for version in ("1.0", "9.0")),
            *(("torch", version) for version in ("2.13.0", "2.13.0+cu130", "2.15.0", "2.16.0")),
            ("base", "9.0"),
            ("einops", "1.0"),
            ("filelock", "3.0"),
            ("triton-rocm", "3.9.9"),
            ("rocm", "7.14.9"),
            ("rocm-sdk-core", "7.14.9"),
        ],
    )
    return Consumer(tmp_path / "consumer", serve(tmp_path / "decoy"), tool)


@pytest.fixture
def ours(cli, serve, tmp_path):
    """Publish to the matrix's index, and give its URL."""

    def add(*files):
        result = cli("publish", "--skip-audit", *files)
        assert result.code == 0, result.err

    add.url = serve(tmp_path / "index")
    return add
