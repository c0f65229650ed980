"""After any prune, each kept wheel still installs on every Python that it installed on."""

import os
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from planner.index.upkeep import pruning
from planner.index.upkeep.yanking import set_yanked
from planner.plan.select import Selection
from tests.index.artifacts import offered, snapshot, wheel
from tests.index.dying import add, opened

PROJECTS = ["top", "mid", "base"]
TAGS = {"cp311-cp311": {11}, "cp312-cp312": {12}, "cp313-cp313": {13}, "cp312-abi3": {12, 13}, "py3-none": {11, 12, 13}}
BOUNDS = ["", "", "", "<4", "<3", "!=3", "!=2", "==1", "==2", ">=2"]
MARKERS = ["", "", "", "; python_version < '3.13'"]


@dataclass(frozen=True)
class File:
    name: str
    project: str
    version: str
    torch: str
    pythons: set
    requires: list
    yanked: bool


def random_files(rng):
    for place, project in enumerate(PROJECTS):
        for version, torch in product(["1", "2", "3", "4rc1"], ["2.12.0", "2.13.0"]):
            lines = [name + rng.choice(BOUNDS) + rng.choice(MARKERS) for name in PROJECTS[place + 1 :]]
            for tag in rng.sample(list(TAGS), rng.choice([0, 1, 1, 2])):
                whole, pin = f"{version}+rocm7.2.torch{torch}", f"torch=={torch}+rocm7.2"
                path = wheel(Path("house"), project, whole, tag=f"{tag}-any", requires=[pin, *lines])
                requires = list(map(Requirement, lines))
                yield File(path.name, project, version, torch, TAGS[tag], requires, rng.random() < 0.1)


def installs(file, python, files):
    """Try every choice of one file, or none, for each other project."""

    def works(chosen):
        place = {"python_version": f"3.{python}"}
        needs = [
            need for each in chosen.values() for need in each.requires if not need.marker or need.marker.evaluate(place)
        ]
        pinned = {file.project} | {need.name for need in needs if str(need.specifier).startswith("==")}
        return all(
            need.name in chosen and need.specifier.contains(chosen[need.name].version, prereleases=True)
            for need in needs
        ) and all(each.project in pinned for each in chosen.values() if each.yanked)

    fitting = [other for other in files if python in other.pythons and other.torch == file.torch]
    choices = [[None, *(one for one in fitting if one.project == name)] for name in PROJECTS if name != file.project]
    return any(works({each.project: each for each in (file, *choice) if each}) for choice in product(*choices))


@pytest.mark.parametrize("seed", range(40))
def test_what_could_be_installed_from_the_kept_files_still_can(seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    rng, index = random.Random(seed), opened("index")
    files = list(random_files(rng))
    add(index, *Path("house").iterdir())
    if yanked := [file.name for file in files if file.yanked]:
        set_yanked(index, yanked, Selection(), "", dry_run=False)
    filters = rng.choice([(None, None), (None, None), (["mid", "base"], None), (["base"], None), (None, ["3.12"])])
    selection = Selection.parse(filters[0], None, None, filters[1], None)
    keep = rng.choice([0, 1, 1, 2] if any(filters) else [1, 1, 2])
    pruning.prune(index, selection, pruning.Retention(keep), dry_run=False)

    left = offered(snapshot(Path("index")))
    kept = [file for file in files if file.name in left]
    could = [(file, python) for file in kept for python in file.pythons if installs(file, python, files)]
    assert could and [(file.name, python) for file, python in could if not installs(file, python, kept)] == []
