"""An S3 bucket as a store. Publishers take turns by conditional writes."""

import json
import random
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, TYPE_CHECKING

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, NotModifiedError, PreconditionError

from planner.errors import Failure
from planner.index.stores import aws
from planner.index.stores.storage import NoSpace, Store, Stored, Upload
from planner.model.secrets import masked
from planner.remote.connections import OWN_AUTHORITY, interruptibly
from planner.remote.ranges import ranged_file

if TYPE_CHECKING:
    from obstore import Attributes, GetOptions, ObjectMeta, PutMode

PART = 5 << 20
"""The smallest part that S3 takes. Its 10,000 parts then allow files of 52 GB."""
CLAIM_SECONDS = 300
"""How long a publisher may take to finish a multipart upload once all its parts are on their way."""
_ATTEMPTS = 60
_FALSE_REFUSALS = 6
_CONFLICTS = 8
_TRIAL = ".claims/conditions"
_CHANGING = (".html", ".json", ".json.zst")
_CONTENT_TYPES = {
    "index.html": "text/html; charset=utf-8",
    "index.json": "application/vnd.pypi.simple.v1+json",
    ".json": "application/json",
    ".metadata": "text/plain; charset=utf-8",
    ".zip": "application/zip",
    ".zst": "application/zstd",
}
_NO_CONDITIONS = "if it has no conditional writes, set AWS_CONDITIONAL_PUT=disabled and let one publisher run at a time"


class Bucket(Store):
    def __init__(self, url: str) -> None:
        self.location = url
        with self._explained(""):
            self._s3 = aws.connect(url)
        self._conditional = aws.has_conditional_writes()
        self._is_tried = False
        self._quotes_tags = True
        self._seen: dict[str, tuple[bytes, str | None]] = {}

    def read(self, key: str) -> bytes | None:
        return self._read(key)[0]

    def stat(self, key: str) -> Stored | None:
        with self._explained(key), suppress(FileNotFoundError):
            return _stored(interruptibly(partial(self._s3.head, key)))
        return None

    def open(self, key: str) -> IO[bytes]:
        return ranged_file(self._size(key), partial(self._range, key))

    def stream(self, key: str) -> Iterator[bytes]:
        size = self._size(key)
        for start in range(0, size, 4 * PART):  # One request each, so that no time-out limits a file's size.
            yield self._range(key, start, min(start + 4 * PART, size))

    def folders(self, folder: str) -> list[str]:
        with self._explained(folder):
            listed = interruptibly(partial(self._s3.list_with_delimiter, folder or None))
        return [prefix.rpartition("/")[2] for prefix in listed["common_prefixes"]]

    def objects(self, folder: str) -> dict[str, Stored]:
        with self._explained(folder):
            listed = interruptibly(partial(self._s3.list_with_delimiter, folder))
        return {meta["path"].rpartition("/")[2]: _stored(meta) for meta in listed["objects"]}

    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        false_refusals = 0
        for attempt in range(_ATTEMPTS):
            old, tag = self._read(key)
            new = change(old)
            if new is None or new == old or self._put(key, new, "create" if old is None else self._if_match(tag)):
                return
            if self._read(key)[1] == tag:
                # Nobody else wrote. Ceph and DigitalOcean match an ETag only without the quotes that they gave it.
                self._quotes_tags = not self._quotes_tags
                false_refusals += 1
            if false_refusals == _FALSE_REFUSALS:
                raise Failure(
                    f"{self.location}/{key}: the store refuses a write whose condition holds; {_NO_CONDITIONS}"
                )
            _back_off(attempt)
        raise Failure(f"{self.location}/{key}: other publishers kept changing it; run the command again")

    def create(self, key: str, upload: Upload, over: Stored | None = None) -> bool:
        # Whoever writes over a damaged copy writes the recorded bytes, so such writers need not take turns.
        if upload.size <= PART:
            return self._put(key, b"".join(upload.pieces()), "overwrite" if over else "create")
        with self._explained(key):
            writer = obstore.open_writer(
                self._s3, key, attributes=_attributes(key), buffer_size=PART, max_concurrency=4
            )
            for piece in upload.pieces():
                interruptibly(partial(writer.write, piece))
            if not over and (not self._claim(key, upload.sha256) or self.exists(key)):
                return False
            interruptibly(writer.close)
        return True

    def delete(self, choose: Callable[[], Collection[str]]) -> None:
        if keys := list(choose()):
            with self._explained(keys[0]):
                interruptibly(partial(self._s3.delete, [*keys, *map(_claim_of, keys)]))

    def _size(self, key: str) -> int:
        with self._explained(key):
            return interruptibly(partial(self._s3.head, key))["size"]

    def _range(self, key: str, start: int, end: int) -> bytes:
        with self._explained(key):
            return bytes(interruptibly(partial(self._s3.get_range, key, start=start, end=end)))

    def _read(self, key: str) -> tuple[bytes | None, str | None]:
        """The content and its ETag. A record or a page is read often, and is sent again only if it has changed."""
        data, tag = self._seen.get(key, (None, None))
        options: GetOptions = {"if_none_match": tag} if tag else {}
        with self._explained(key):
            try:
                result = interruptibly(partial(self._s3.get, key, options=options))
            except NotModifiedError:
                return data, tag
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None, None
            tag = result.meta["e_tag"]
            data = bytes(interruptibly(result.bytes))
        if key.endswith(_CHANGING):
            self._seen[key] = data, tag
        return data, tag

    def _if_match(self, tag: str | None) -> "PutMode":
        return {"e_tag": tag.strip('"') if tag and not self._quotes_tags else tag}

    def _claim(self, key: str, sha256: str) -> bool:
        """Win the right to finish a multipart upload, a step that obstore cannot make conditional.

        A claim for other bytes holds until their file appears, or until it runs out because its holder died.
        """

        def claim(old: bytes | None) -> bytes | None:
            held = json.loads(old) if old else None
            if held and held["sha256"] != sha256 and held["until"] > time.time():
                return None
            return json.dumps({"schema": 1, "sha256": sha256, "until": time.time() + CLAIM_SECONDS}).encode()

        while not self.exists(key):
            self.update(_claim_of(key), claim)
            if json.loads(self.read(_claim_of(key)) or "{}").get("sha256") == sha256:
                return True
            time.sleep(1)
        return False

    def _put(self, key: str, data: bytes, mode: "PutMode") -> bool:
        if not self._conditional:
            if mode == "create" and self.exists(key):
                return False
            mode = "overwrite"
        elif not self._is_tried:
            self._try_conditions()
        return self._send(key, data, mode)

    def _try_conditions(self) -> None:
        """A store that takes a condition and ignores it would let one publisher undo another's record."""
        creates = partial(self._send, _TRIAL, b"", "create")
        if (creates() and creates()) or self._send(_TRIAL, b"", {"e_tag": f'"{"0" * 32}"'}):
            raise Failure(f"{self.location}: the store makes a write whose condition fails; {_NO_CONDITIONS}")
        self._is_tried = True

    def _send(self, key: str, data: bytes, mode: "PutMode") -> bool:
        """Two answers ask for another try, which obstore does not make.

        It reports S3's 409, for a clash with another request, as if the object existed. And MinIO drops a connection
        after it has refused a write, so the next one may find it dead.
        """
        put = partial(self._s3.put, key, data, attributes=_attributes(key), mode=mode, use_multipart=False)
        for attempt in range(_CONFLICTS):
            with self._explained(key):
                try:
                    interruptibly(put)
                    return True
                except (AlreadyExistsError, PreconditionError):
                    if mode != "create" or self.exists(key):
                        return False
                except BaseError as error:
                    if not re.search("kind: (ConnectionReset|BrokenPipe)", str(error)):
                        raise
            _back_off(attempt)
        raise Failure(f"{self.location}/{key}: the store keeps turning the write away, or hanging up; try again")

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, NotImplementedError, ValueError) as error:
            if re.search(r"<Code>\w*(StorageFull|QuotaExceeded)</Code>", str(error)):
                raise NoSpace(f"{self.location}/{key}: the store is full; `plan index prune` frees some") from None
            raise Failure(f"{self.location}/{key}: {_explain(str(error))}") from None


def _back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, min(0.02 * 2**attempt, 2)))


def _explain(report: str) -> str:
    """obstore's report has a summary, and then a dump that alone says why a connection failed."""
    error, _, dump = report.partition("Debug source")
    if "InvalidCertificate" in dump:
        return f"the store's certificate is not trusted; {OWN_AUTHORITY}"
    if "kind: Connect" in dump:
        cause = re.search(r'(?:message|error): "([^"]+)"', dump)
        text = masked(cause[1]) if cause else "no connection"
        return f"the store cannot be reached ({text}); check AWS_ENDPOINT_URL, AWS_REGION, the network and any proxy"
    # Only the code of an S3 error is shown: its body can repeat the access key and the session token.
    code = re.search(r"<Code>(\w+)</Code>", error)
    text = f"the store answered {code[1]}" if code else masked(" ".join(error.partition("<")[0].split()))
    if "NoSuchBucket" in text:
        return f"{text}; create the bucket, or check its name and AWS_ENDPOINT_URL"
    if "NotImplemented" in text:
        return f"{text}; {_NO_CONDITIONS}"
    return (
        f"{text}; check AWS_ENDPOINT_URL, AWS_REGION, and AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
        "and that the key may get, put and list objects, and to prune, delete them"
    )


def _claim_of(key: str) -> str:
    return f".claims/{key}.json"


def _stored(meta: "ObjectMeta") -> Stored:
    return Stored(meta["size"], meta["last_modified"], (meta["e_tag"] or "").strip('"'))


def _attributes(key: str) -> "Attributes":
    kind = next((kind for end, kind in _CONTENT_TYPES.items() if key.endswith(end)), "application/octet-stream")
    # Never "public", which would let a shared cache keep what a private index served with a password.
    caching = "no-cache" if key.endswith(_CHANGING) else "max-age=31536000, immutable"
    return {"Content-Type": kind, "Cache-Control": caching}
