"""Remember what the preprocessor made of a source, since it takes seconds over torch's headers, for every pass.

Its output follows from its command, from the files that it read, and from those that it looked for in vain. It does
not tell the last, so the names of all files in the folders where it may have looked stand for them. Where a reading no
longer holds, the preprocessor runs again, and the pass may still be in the cache.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Iterator

from .files import InputFiles
from .jobs import CompilerJob
from .opening import Inclusion
from .preprocessed import Preprocessed, preprocess
from .settings import LauncherSettings
from .store import Compiled, PassStore

SUFFIX = "-reading"
_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH")
# These come and go while a build runs, and nothing includes them.
_NO_HEADER = re.compile(r"\.git|__pycache__|\.ninja_\w+|.*\.(o|d|part|tmp)")
# A file's date, and a question about a file that may lie anywhere.
_UNFORESEEABLE = re.compile(rb'__(?:TIMESTAMP__|has_include\w*\s*\(\s*["<](?:/|\.\./))')
# With more in a folder, the preprocessor is quicker than the listing.
_MOST_NAMES = 100_000


class Readings:
    """Those of one source file's passes."""

    def __init__(self, settings: LauncherSettings, files: InputFiles, scratch: Path) -> None:
        self._settings = settings
        self._files = files
        self._store = PassStore(Path(settings.store))
        self._temporary = re.compile(re.escape(str(scratch)) + "/.*")
        # By the file system's own clock.
        self._began = scratch.stat().st_ctime_ns
        self._listings: dict[str, list[str]] = {}
        self._settled: set[str] = set()

    def read(self, job: CompilerJob, tools: str) -> Preprocessed:
        """As `preprocess`, which also writes the depfile. `tools` stands for the program and the files in its flags."""
        command = [self._temporary.sub("", word) for word in job.preprocessing()]
        circumstances = [tools, command, str(Path.cwd()), self._settings.places, *map(os.environ.get, _VARIABLES)]
        key = hashlib.sha256(json.dumps(circumstances).encode()).hexdigest() + SUFFIX
        source = self._recall(key, job)
        if source is None:
            source = preprocess(job, self._settings)
            # A file that a parallel compile has just removed costs only the reading.
            with suppress(FileNotFoundError):
                self._remember(key, job, source)
        return source

    def _recall(self, key: str, job: CompilerJob) -> Preprocessed | None:
        entry = self._store.get(key)
        if entry is None:
            return None
        stored = json.loads(entry.output)
        source = Preprocessed(**stored["source"])
        source = replace(source, opening=[Inclusion(*fields) for fields in source.opening])
        if self._state(source) != stored["state"]:
            return None
        if job.depfile:
            job.depfile.write_bytes(os.fsencode(stored["depfile"]))
        return source

    def _remember(self, key: str, job: CompilerJob, source: Preprocessed) -> None:
        state = self._state(source)
        if state and self._is_settled(source):
            depfile = os.fsdecode(job.depfile.read_bytes()) if job.depfile else ""
            stored = {"source": vars(source), "state": state, "depfile": depfile}
            self._store.put(key, Compiled(json.dumps(stored).encode(), b""))

    def _state(self, source: Preprocessed) -> str | None:
        """A digest of all that the preprocessor saw, or None if that cannot be told."""
        digests = [self._files.digest(name) for name in source.files]
        listings = self._listings_for(source)
        if not all(digests) or any(len(names) == _MOST_NAMES for names in listings):
            return None
        names = "\0".join(name for names in listings for name in names)
        return hashlib.sha256(b"".join(digests) + os.fsencode(names)).hexdigest()

    def _listings_for(self, source: Preprocessed) -> list[list[str]]:
        """An `#include` looks beside its own file and along the search path, and with `..` anywhere in the source."""
        own = [folder for folder, name in self._settings.places.items() if name == "."]
        beside = {name.rpartition("/")[0] for name in source.files}
        folders = _outermost({*source.search_path, *beside, *own, "."})
        for folder in folders:
            if folder not in self._listings:
                self._listings[folder] = sorted(islice(_names_under(folder), _MOST_NAMES))
        return [self._listings[folder] for folder in folders]

    def _is_settled(self, source: Preprocessed) -> bool:
        """False if a file came or changed since the preprocessor began, or if its text hangs on more than the state."""
        listed = (name for names in self._listings_for(source) for name in names)
        if any(os.lstat(name).st_ctime_ns >= self._began for name in listed):
            return False
        for name in set(source.files) - self._settled:
            if Path(name).stat().st_ctime_ns >= self._began or _UNFORESEEABLE.search(self._files.content(name)):
                return False
            self._settled.add(name)
        return True


def _outermost(folders: set[str]) -> list[str]:
    """Those that lie in no other, each with a slash at its end."""
    kept: list[str] = []
    for folder in sorted(f"{Path(name).resolve()}/" for name in folders):
        if not kept or not folder.startswith(kept[-1]):
            kept.append(folder)
    return kept


def _names_under(top: str) -> Iterator[str]:
    """Links to folders are followed, each once."""
    followed = set()
    for folder, subfolders, files in os.walk(top, followlinks=True):
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in followed:
            subfolders.clear()
        followed.add((status.st_dev, status.st_ino))
        subfolders[:] = sorted(name for name in subfolders if not _NO_HEADER.fullmatch(name))
        yield from (f"{folder}/{name}" for name in files if not _NO_HEADER.fullmatch(name))
