"""Remember what the preprocessor made of a source, since it takes seconds over torch's headers, for every pass.

Its output follows from its command, from the files that it read, and from which of those that it looked for are there.
Where a reading no longer holds, the preprocessor runs again, and the pass may still be in the cache.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from . import uncacheable
from .files import InputFiles
from .jobs import CompilerJob
from .lookups import Lookups, with_questions
from .opening import Inclusion
from .preprocessed import Preprocessed, preprocess
from .settings import LauncherSettings
from .store import Compiled, PassStore

SUFFIX = "-reading"
_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH")


class Readings:
    """Those of one source file's passes."""

    def __init__(self, settings: LauncherSettings, files: InputFiles, scratch: Path) -> None:
        self._settings = settings
        self._files = files
        self._store = PassStore(Path(settings.store))
        self._temporary = re.compile(re.escape(str(scratch)) + "/.*")
        # By the file system's own clock.
        self._began = scratch.stat().st_ctime_ns
        self._checked: set[str] = set()
        self._settled: set[str] = set()

    def read(self, job: CompilerJob, tools: str) -> Preprocessed:
        """As `preprocess`, which also writes the depfile. `tools` stands for the program and the files in its flags."""
        command = [self._temporary.sub("", word) for word in job.preprocessing()]
        circumstances = [tools, command, str(Path.cwd()), self._settings.places, *map(os.environ.get, _VARIABLES)]
        key = hashlib.sha256(json.dumps(circumstances).encode()).hexdigest() + SUFFIX
        source = self._recall(key, job)
        if source is None:
            source = preprocess(job, self._settings)
            for name in set(source.files) - self._checked:
                uncacheable.check_file(self._settings.portable(name), self._files.content(name))
            self._checked.update(source.files)
            self._remember(key, job, source)
        return source

    def _recall(self, key: str, job: CompilerJob) -> Preprocessed | None:
        entry = self._store.get(key)
        if entry is None:
            return None
        (digest, files, lookups, opening), state, depfile = json.loads(entry.output)
        source = Preprocessed(digest, files, Lookups(*lookups), [Inclusion(*fields) for fields in opening])
        if self._state(source, source.lookups.found()) != state:
            return None
        if job.depfile:
            job.depfile.write_bytes(os.fsencode(depfile))
        return source

    def _remember(self, key: str, job: CompilerJob, source: Preprocessed) -> None:
        """Unless its text hangs on more than the state, such as on a file's date."""
        texts = {name: self._files.content(name) for name in source.files}
        texts["the command"] = os.fsencode("\n".join([*job.macros, ""]))
        lookups = with_questions(source.lookups, texts)
        found = (lookups or source.lookups).found()
        if lookups is None or any(b"__TIMESTAMP__" in text for text in texts.values()):
            return
        state = self._state(source, found)
        if state and self._are_settled([*source.files, *found]):
            depfile = os.fsdecode(job.depfile.read_bytes()) if job.depfile else ""
            fields = list(vars(replace(source, lookups=lookups)).values())
            self._store.put(key, Compiled(json.dumps([fields, state, depfile]).encode(), b""))

    def _state(self, source: Preprocessed, found: list[str]) -> str | None:
        """A digest of all that the preprocessor saw, or None if that cannot be told."""
        digests = [self._files.digest(name) for name in source.files]
        return hashlib.sha256(b"".join(digests) + os.fsencode("\0".join(found))).hexdigest() if all(digests) else None

    def _are_settled(self, names: list[str]) -> bool:
        """False if a file, or the link to it, has come, changed or gone since the preprocessor began."""
        with suppress(FileNotFoundError):
            unseen = set(names) - self._settled
            if all(status(name).st_ctime_ns < self._began for name in unseen for status in (os.stat, os.lstat)):
                self._settled |= unseen
                return True
        return False
