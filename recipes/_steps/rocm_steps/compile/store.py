"""The folder of compiled passes. Builds share it, and any of them may be killed at any moment."""

from __future__ import annotations

import fcntl
import os
import time
import uuid
import zipfile
import zlib
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

_ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Compiled:
    output: bytes
    messages: bytes
    """The compiler's warnings, which are shown again on every hit."""


@dataclass(frozen=True)
class PassStore:
    """A cache that cannot be read or written costs a compile, and never fails a build."""

    folder: Path

    def _entry(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:]}.zip"

    def has(self, key: str) -> bool:
        return self._entry(key).is_file()

    def get(self, key: str) -> Compiled | None:
        """An entry is a zip, whose checksums expose one that a full disk or a power cut has damaged."""
        try:
            with zipfile.ZipFile(self._entry(key)) as entry:
                found = Compiled(entry.read("output"), entry.read("messages"))
        except (OSError, EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
            return None
        with suppress(OSError):
            os.utime(self._entry(key))
        return found

    def put(self, key: str, compiled: Compiled) -> bool:
        """Whether it could be written."""
        partial = self._entry(key).with_name(f"{uuid.uuid4().hex}.part")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as entry:
                entry.writestr("output", compiled.output)
                entry.writestr("messages", compiled.messages)
            partial.replace(self._entry(key))
        except OSError:
            with suppress(OSError):
                partial.unlink()
            return False
        return True

    @contextmanager
    def claimed(self, key: str) -> Iterator[None]:
        """Wait for another build that is compiling the same pass. The kernel releases the lock of a killed one."""
        path = self._entry(key).with_suffix(".lock")
        with ExitStack() as held:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(held.enter_context(path.open("w")), fcntl.LOCK_EX)
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()

    def trim(self, limit: int) -> int:
        """Keep the entries that were used last and fit in `limit` bytes, and give their size.

        What killed builds left goes too.
        """
        entries = []
        for path in self.folder.glob("*/*"):
            with suppress(OSError):
                status = path.stat()
                if path.suffix == ".zip":
                    entries.append((status.st_mtime_ns, status.st_size, path))
                elif time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > limit:
                with suppress(OSError):
                    path.unlink()
        return min(total, limit)
