"""Run a shell command in the working folder as an extension's build is run: with the launcher set up."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parents[2]))

from planner.steps.compile.session import compiling
from planner.steps.kind import Kind
from planner.steps.problems import TimeLimitReached

STOPPED = 75
"""The exit code with which a command tells the driver to act as at the time limit."""

if __name__ == "__main__":
    with compiling(SimpleNamespace(kind=Kind.EXTENSION), Path.cwd()) as env:
        result = subprocess.run(sys.argv[1], shell=True, env={**os.environ, **env})
        if result.returncode == STOPPED:
            raise TimeLimitReached
    sys.exit(result.returncode)
