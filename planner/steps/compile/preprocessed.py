"""A source file after the preprocessor: its text, and the files that went into it."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from typing import Sequence

from . import opening, stretches
from .jobs import CompilerJob
from .opening import Inclusion
from .settings import LauncherSettings
from .stretches import Stretch

_SEARCH_PATH = re.compile(r"search starts here:\n(.*?)End of search list", re.DOTALL)
_ABSENT_FOLDER = re.compile(r'ignoring nonexistent directory "(.*)"')


class Uncacheable(Exception):
    """The result cannot be told from the inputs that the cache sees, so the compiler must run as it was called."""


@dataclass(frozen=True)
class Preprocessed:
    text_digest: str
    files: list[str]
    """The source and every header."""
    search_path: list[str]
    """With the folders that do not exist."""
    opening: list[Inclusion]
    """Only that of a HIP file is looked at."""


def preprocess(job: CompilerJob, settings: LauncherSettings) -> Preprocessed:
    text, messages = run_preprocessor(job, "-v")
    search = _SEARCH_PATH.search(os.fsdecode(messages))
    if search is None:
        raise Uncacheable
    folders = [*_ABSENT_FOLDER.findall(search.string), *re.findall(r"(?m)^ (.*)", search[1])]
    # A name that only a `#line` gave is no file.
    files = dict.fromkeys([text[0].file, *(stretch.file for stretch in text if stretch.enters and stretch.is_file)])
    inclusions = list(opening.inclusions(text, settings)) if job.is_hip else []
    return Preprocessed(text_digest(text, settings), list(files), folders, inclusions)


def run_preprocessor(job: CompilerJob, *options: str) -> tuple[list[Stretch], bytes]:
    """The text, and the messages in English."""
    env = {**os.environ, "LANGUAGE": "C"}
    result = subprocess.run([*job.preprocessing(), *options], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    # The assembler reads the files that these two directives name, and the preprocessor knows nothing of them.
    if result.returncode or re.search(rb'\.inc(?:bin|lude)[ \t]*\\?"', result.stdout):
        raise Uncacheable
    text = list(stretches.split(result.stdout))
    if not text:
        raise Uncacheable
    return text, result.stderr


def text_digest(text: Sequence[Stretch], settings: LauncherSettings) -> str:
    """Of all code, with the file and line that it is on. It leaves out the way by which a header was reached."""
    digest = hashlib.sha256()
    names = {file: os.fsencode(settings.portable(file)) for file in {stretch.file for stretch in text}}
    for stretch in text:
        start = stretch.code_start
        if start < len(stretch.text):
            line = stretch.line + stretch.text.count(b"\n", 0, start)
            digest.update(b"\0%b\0%d\0%d\0" % (names[stretch.file], line, stretch.is_system_header))
            digest.update(stretch.text[start:])
    return digest.hexdigest()
