"""Run a command with its output going to a log that holds no secret."""

import os
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from planner.build.executors import Command, Executor
from planner.build.outcomes import OnLine
from planner.model.secrets import Masker


def run_logged(
    executor: Executor, command: Command, cwd: Path, env: Mapping[str, str], mask: Masker, log: Path, on_line: OnLine
) -> int:
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("w", encoding="utf-8", buffering=1) as file,
        subprocess.Popen(
            command.argv,
            cwd=cwd,
            env={**env, **command.env, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process,
        executor.watched(),
    ):
        assert process.stdout
        file.write(mask(f"+ {command}\n"))
        try:
            for line in map(mask, process.stdout):
                file.write(line)
                on_line(line.rstrip("\n"))
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return process.returncode
