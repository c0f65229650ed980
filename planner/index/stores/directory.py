"""A folder as a store. Publishers take turns by a lock that the system releases when its holder dies."""

import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import IO

from filelock import FileLock

from planner.errors import Failure, InputError
from planner.index.stores.storage import NoSpace, Store, Stored, Upload, read_pieces


class Directory(Store):
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.location = str(self.root)
        if os.path.lexists(self.root) and not self.root.is_dir():
            raise InputError(f"{root} is not a folder; an index needs one")

    def read(self, key: str) -> bytes | None:
        with self._explained(key), suppress(FileNotFoundError):
            return (self.root / key).read_bytes()
        return None

    def stat(self, key: str) -> Stored | None:
        with self._explained(key), suppress(FileNotFoundError):
            found = (self.root / key).stat()
            tag = f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}"
            return Stored(found.st_size, datetime.fromtimestamp(found.st_mtime, UTC), tag)
        return None

    def open(self, key: str) -> IO[bytes]:
        with self._explained(key):
            return (self.root / key).open("rb")

    def stream(self, key: str) -> Iterator[bytes]:
        with self._explained(key):
            yield from read_pieces(self.root / key)

    def folders(self, folder: str) -> list[str]:
        """A link to another folder of the index is only a second name for that one."""
        found = [path for path in self._entries(folder) if path.is_dir()]
        return [path.name for path in found if not (path.is_symlink() and path.resolve().is_relative_to(self.root))]

    def objects(self, folder: str) -> dict[str, Stored]:
        names = [entry.name for entry in self._entries(folder) if entry.is_file()]
        return {name: stored for name in names if (stored := self.stat(f"{folder}/{name}"))}

    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        with self._explained(key), self._locked():
            old = self.read(key)
            new = change(old)
            if new is not None and new != old:
                with _staged(self.root / key, [new]) as staged:
                    self._put(staged, key)

    def create(self, key: str, upload: Upload, over: Stored | None = None) -> bool:
        with self._explained(key), _staged(self.root / key, upload.pieces()) as staged, self._locked():
            if self.stat(key) != over:
                return False
            self._put(staged, key)
        return True

    def delete(self, choose: Callable[[], Collection[str]]) -> None:
        with self._locked():
            for key in choose():
                with self._explained(key), suppress(FileNotFoundError):
                    (self.root / key).unlink()
                    _sync((self.root / key).parent)

    def _entries(self, folder: str) -> list[Path]:
        with self._explained(folder), suppress(FileNotFoundError):
            return sorted((self.root / folder).iterdir())
        return []

    @contextmanager
    def _locked(self) -> Iterator[None]:
        _make_folder(self.root)
        with FileLock(self.root / ".lock", mode=0o666).acquire(poll_interval=0.005):
            yield

    def _put(self, staged: Path, key: str) -> None:
        """Give a staged file its name, and remove what killed publishers staged for that name."""
        path = staged.replace(self.root / key)
        for number in range(1, 17):
            path.with_name(f"{path.name}#{number}").unlink(missing_ok=True)
        _sync(path.parent)

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"{self.location}/{key}: {error.strerror or error}"
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise NoSpace(f"{message}; `plan index prune` frees some") from None
            raise Failure(message) from None


@contextmanager
def _staged(path: Path, pieces: Iterable[bytes]) -> Iterator[Path]:
    """The content, safe on the disk under a free name such as `name#1`."""
    _make_folder(path.parent)
    for number in count(1):
        staged = path.with_name(f"{path.name}#{number}")
        with suppress(FileExistsError):
            file = staged.open("xb")
            break
    with file:
        try:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
            yield staged
        finally:
            with suppress(FileNotFoundError):
                # Once it is renamed or swept, another publisher may have that name.
                if os.path.samestat(staged.stat(), os.fstat(file.fileno())):
                    staged.unlink()


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Make its names outlast a power cut, so that no record reaches the disk before the file that it lists."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
