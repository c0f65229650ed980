"""Parse the headers that kernel files open with once, since they are most of each pass.

The object must have the bytes that the plain pass gives, and two checks see to that.

- The preprocessor's output for the whole file must be the same with the opening in front as without it.
- clang emits functions in another order if a template that they call was instantiated ahead of time. So a host pass
  instantiates the headers' templates itself. A device pass needs hardly any of them. It gets them ready made, and its
  result is thrown away if it turns out to hold one.
"""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import forecast, sources, stretches
from .files import InputFiles
from .header_store import HeaderStore, StoredHeader
from .jobs import CompilerJob, macro_name
from .keys import Keys
from .opening import Inclusion
from .preprocessed import run_preprocessor, text_digest
from .settings import LauncherSettings
from .uncacheable import Uncacheable

# Less text is parsed as quickly as a precompiled header is checked and loaded.
_LEAST_SIZE = 2_000_000
# What making a header costs and each use saves, as shares of the time that a plain pass spends on its text.
_COST_AND_SAVING = {"device": (1.25, 0.8), "host": (1.05, 0.5)}
# Up to clang 18, "ph" comes first.
_TRACED = rb'"ts":(\d+),(?:"ph":"X",)?"dur":\d+,"name":"%b"(?:,"args":\{"detail":"((?:[^"\\]|\\.)*)")?'


@dataclass(frozen=True)
class Precompiled:
    """A header that suits one pass."""

    stored: StoredHeader
    making: CompilerJob
    using: CompilerJob
    trace: Path
    files: InputFiles

    def make(self, *, wait: bool) -> None:
        """Unless it is there, or another launcher is making it and `wait` is not set."""
        early = ["-fpch-instantiate-templates", *self._tracing] if self.making.is_device else []
        output = ["-emit-pch", "-fno-pch-timestamp", "-o", str(self.stored.precompiled)]
        with suppress(OSError), self.stored.turn_to_make(wait=wait) as wanted:
            if wanted and _attempt(self.making.with_options(*early, *output)) is not None:
                instantiated = _instantiated_at_the_end(self._take_trace()) if early else []
                if instantiated is not None and self.files.still_hold():
                    self.stored.keep(instantiated)

    def run(self) -> bytes | None:
        """The pass's messages. None means that the plain pass has to run, which also gives the errors of a failure."""
        self.make(wait=True)
        instantiated = self.stored.instantiated()
        if instantiated is None:
            return None
        tracing = self._tracing if instantiated else []
        messages = _attempt(self.using.with_options("-include-pch", str(self.stored.precompiled), *tracing))
        if messages is None or not tracing:
            return messages
        emitted = {name for _, name in _events(self._take_trace(), b"CodeGen Function")}
        return messages if emitted.isdisjoint(instantiated) else None

    @property
    def _tracing(self) -> list[str]:
        return [f"-ftime-trace={self.trace}", "-ftime-trace-granularity=0"]

    def _take_trace(self) -> bytes:
        """It can have over 100 MB."""
        trace = self.trace.read_bytes()
        self.trace.unlink()
        return trace


def _attempt(job: CompilerJob) -> bytes | None:
    """Its messages, or None if it fails."""
    result = subprocess.run(job.argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return None if result.returncode else result.stderr


def _instantiated_at_the_end(trace: bytes) -> list[str] | None:
    """None if the trace has another form than expected, which would leave the passes unchecked."""
    ends = [time for time, _ in _events(trace, b"PerformPendingInstantiations")]
    return [name for time, name in _events(trace, b"InstantiateFunction") if time >= min(ends)] if ends else None


def _events(trace: bytes, name: bytes) -> list[tuple[int, str]]:
    """The start and the subject of each event of that name."""
    return [(int(time), os.fsdecode(subject)) for time, subject in re.findall(_TRACED % name, trace)]


@dataclass(frozen=True)
class _Prefix:
    """The first inclusions of an opening, as a header of their own."""

    text: str
    unheard: set[str]
    """The macros that no library mentions. They stay out of the header, so that other modules can use it too."""
    making: CompilerJob
    stored: StoredHeader


class Precompiler:
    """Finds the headers for one source file's passes."""

    def __init__(self, settings: LauncherSettings, keys: Keys, scratch: Path) -> None:
        self._settings = settings
        self._keys = keys
        self._scratch = scratch
        self._store = HeaderStore(settings)
        self._mentioned: dict[tuple[str, str], bool] = {}

    def choose(self, job: CompilerJob) -> Precompiled | None:
        """The header that saves this pass the most, if any saves it something and leaves its text as it is."""
        if job.has_debug_info:  # It lists types in the order in which they were completed.
            return None
        opening = self._keys.reading(job)[1].opening
        cost, saving = _COST_AND_SAVING["device" if job.is_device else "host"]
        best, most = None, 0.0
        for length, users in reversed(list(enumerate(self._users(job, opening), 1))):
            size = sum(inclusion.size for inclusion in opening[:length])
            if size < _LEAST_SIZE or size * saving <= most:
                break
            prefix = self._prefix(job, opening[:length])
            gain = size * (saving if prefix.stored.exists() else saving - cost / users)
            if gain > most:
                best, most = prefix, gain
        return self._checked(best, job) if best else None

    def _users(self, job: CompilerJob, opening: Sequence[Inclusion]) -> list[int]:
        """For each inclusion, how many of the build's files are likely to get as far with the same."""
        original = sources.original(job.source, self._settings)
        if original is None or not opening or not self._store.has_room():
            return [1] * len(opening)
        kernels = [source for source in sources.share(self._settings, job.pass_name) if source.has_kernels]
        counts = forecast.sharers(original, kernels, self._settings)
        return [len(kernels) or 1, *(counts.get((Path(one.file).name, one.line)) or 1 for one in opening[1:])]

    def _prefix(self, job: CompilerJob, inclusions: Sequence[Inclusion]) -> _Prefix:
        directives = [directive for inclusion in inclusions for directive in inclusion.directives]
        names = {macro_name(directive) for directive in [*job.macros, *directives]} - {""}
        unheard = {name for name in names if not any(self._mentions(one, name) for one in inclusions)}
        text = "".join(f"{directive}\n" for directive in directives if macro_name(directive) not in unheard)
        making = job.without_macros(unheard).for_any_source()
        headers = [header for inclusion in inclusions for header in self._real_headers(inclusion)]
        contents = hashlib.sha256(b"".join(map(self._keys.files.digest, headers))).hexdigest()
        # It holds the very paths of its headers.
        key = [self._keys.of_tools(making), text, contents, *headers, *(one.digest for one in inclusions)]
        return _Prefix(text, unheard, making, self._store.header(key))

    def _real_headers(self, inclusion: Inclusion) -> list[str]:
        """A device pass is read with neutral headers in place of Python's, and compiled with the real ones."""
        headers = [header for header in inclusion.headers if not header.startswith(self._settings.folder)]
        if len(headers) < len(inclusion.headers):
            headers += sorted(map(str, Path(self._settings.python_headers).rglob("*.h")))
        return headers

    def _mentions(self, inclusion: Inclusion, name: str) -> bool:
        """A name that a library pastes together escapes this, and is caught by the comparison of the texts."""
        if (inclusion.digest, name) not in self._mentioned:
            self._mentioned[inclusion.digest, name] = self._keys.files.have_word(self._real_headers(inclusion), name)
        return self._mentioned[inclusion.digest, name]

    def _checked(self, prefix: _Prefix, job: CompilerJob) -> Precompiled | None:
        own = Path(tempfile.mkdtemp(dir=self._scratch))
        later = [directive for directive in job.macros if macro_name(directive) in prefix.unheard]
        (own / "later.h").write_bytes(os.fsencode("".join(f"{directive}\n" for directive in later)))
        front = ["-include", str(prefix.stored.source)]

        def arranged(plain: CompilerJob) -> CompilerJob:
            rest = plain.without_macros(prefix.unheard).without_depfile()
            return rest.with_options(*front, "-include", str(own / "later.h"))

        read, source = self._keys.reading(job)
        try:
            prefix.stored.write_source(prefix.text)
            if text_digest(stretches.split(run_preprocessor(arranged(read))[0]), self._settings) != source.text_digest:
                return None
        except (OSError, Uncacheable):
            return None
        making = prefix.making.with_options(*front)
        return Precompiled(prefix.stored, making, arranged(job), own / "trace.json", self._keys.files)
