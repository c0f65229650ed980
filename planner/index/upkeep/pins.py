"""Which files of an index its other files need in order to install."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from packaging.markers import Marker
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from planner.errors import Failure
from planner.index.static import StaticIndex
from planner.index.upkeep.selection import Held
from planner.model.python import Python
from planner.remote.connections import in_parallel


@dataclass(frozen=True, eq=False)
class _Need:
    """A requirement of a project that the index has."""

    project: str
    matches: dict[str, Held]
    """The files that meet it, by key, from the one that an installer tries first."""
    is_exact: bool
    """Whether it lets an installer take a yanked wheel."""
    marker: Marker | None = None

    def holds_on(self, python: Python) -> bool:
        return self.marker is None or self.marker.evaluate(python.markers)


def needed(index: StaticIndex, wanted: Sequence[Held], files: Sequence[Held]) -> dict[str, Held]:
    """The keys of the other `files` that the `wanted` ones need, at any depth, each with one that needs it."""
    graph, have = _Graph(index, files), {file.key for file in wanted}
    found: dict[str, Held] = {}
    # A label that has nothing else to be needed is not worth reading.
    tops = {_top(file) for file in files if file.key not in have}
    askers = [file for file in wanted if _top(file) in tops]
    while askers:
        in_parallel(graph.needs, askers)
        pairs, askers = [(asker, file) for asker in askers for file in graph.needed_by(asker)], []
        for asker, file in pairs:
            if file.key not in have:
                have.add(file.key)
                found[file.key] = asker
                askers.append(file)
    return found


class _Graph:
    def __init__(self, index: StaticIndex, files: Sequence[Held]) -> None:
        self._index = index
        self._projects: dict[tuple[str, str], list[Held]] = {}
        for file in files:
            if file.format != "zip":
                self._projects.setdefault((_top(file), file.entry.project), []).append(file)
        self._by_file: dict[str, list[_Need]] = {}
        self._by_text: dict[tuple[str, str | None, str], _Need | None] = {}

    def needs(self, file: Held) -> list[_Need]:
        if file.key not in self._by_file:
            if file.entry.conda:
                lines = [str(spec) for spec in file.entry.conda.get("depends") or ()]
            else:
                lines = parse_email(checked_metadata(self._index, file))[0].get("requires_dist", [])
            self._by_file[file.key] = [need for line in lines if (need := self._need(file, line))]
        return self._by_file[file.key]

    def needed_by(self, file: Held) -> Iterator[Held]:
        """For each of its Pythons, the best match of each requirement, and a set of files that meets them all at once.

        The former also covers extras and markers, which may apply on some machine.
        """
        needs = [need for need in self.needs(file) if need.matches]
        for python in file.pythons if needs else ():
            for need in needs:
                serving = (match for match in need.matches.values() if python in match.pythons)
                if best := next(serving, None):
                    yield best
                    yield from (other for other in serving if _release(other) == _release(best))
            # What the index has for no such Python may come from another, as upstream's torch does.
            for from_elsewhere in (False, True):
                solution = self._solve({file.entry.project: file}, python, from_elsewhere)
                if isinstance(solution, dict):
                    yield from solution.values()
                    break

    def _solve(self, chosen: dict[str, Held], python: Python, from_elsewhere: bool) -> dict[str, Held] | set[str]:
        """Complete the choice of one file for each project. Failing that, give the projects whose choice is to blame.

        The search goes back to those at once, so that it does not try every mix of the others.
        """
        asked: dict[str, list[tuple[str, _Need]]] = {}
        for asker, file in chosen.items():
            for need in self.needs(file):
                is_here = not from_elsewhere or any(python in match.pythons for match in need.matches.values())
                if is_here and need.holds_on(python):
                    if need.project in chosen and chosen[need.project].key not in need.matches:
                        return {asker, need.project}
                    asked.setdefault(need.project, []).append((asker, need))
        project = next((project for project in asked if project not in chosen), None)
        if project is None:
            yanked = [project for project in list(chosen)[1:] if chosen[project].entry.yanked is not None]
            return chosen if all(any(need.is_exact for _, need in asked[name]) for name in yanked) else set(chosen)
        blamed = {asker for asker, _ in asked[project]}
        for file in asked[project][0][1].matches.values():
            if python in file.pythons:
                result = self._solve({**chosen, project: file}, python, from_elsewhere)
                if isinstance(result, dict) or project not in result:
                    return result
                blamed |= result - {project}
        return blamed

    def _need(self, asker: Held, line: str) -> _Need | None:
        key = _top(asker), asker.entry.torch_version, line
        if key not in self._by_text:
            self._by_text[key] = self._conda_need(asker, line) if asker.entry.conda else self._wheel_need(asker, line)
        return self._by_text[key]

    def _wheel_need(self, asker: Held, line: str) -> _Need | None:
        with suppress(InvalidRequirement, KeyError):
            requirement, torch = Requirement(line), asker.entry.torch_version
            project, versions = canonicalize_name(requirement.name), requirement.specifier
            matches = [
                file
                for file in self._projects[_top(asker), project]
                if file.has_version(versions) and (torch is None or file.entry.torch_version in (None, torch))
            ]
            is_exact = any(each.operator in ("==", "===") and not each.version.endswith("*") for each in versions)
            return _Need(project, _best_first(matches), is_exact, requirement.marker)
        return None

    def _conda_need(self, asker: Held, line: str) -> _Need | None:
        from rattler import MatchSpec, VersionSpec
        from rattler.exceptions import InvalidMatchSpecError

        with suppress(InvalidMatchSpecError, KeyError):
            spec = MatchSpec(line)
            versions = VersionSpec(spec.version or "*")
            matches = [
                file
                for file in self._projects[_top(asker), spec.name.normalized]
                if fnmatchcase((file.entry.conda or {}).get("build", ""), spec.build or "*")
                and versions.matches(file.entry.order)
            ]
            return _Need(spec.name.normalized, _best_first(matches), is_exact=False)
        return None


def _top(file: Held) -> str:
    """The label, or the conda channel, that an installer looks in."""
    return file.folder.partition("/")[0]


def _release(file: Held) -> tuple[str, str | None]:
    return file.entry.version, file.entry.label


def _best_first(files: list[Held]) -> dict[str, Held]:
    def rank(file: Held) -> tuple[object, ...]:
        entry = file.entry
        return entry.yanked is None, bool(entry.conda) or not file.is_prerelease, entry.order, entry.build_number

    return {file.key: file for file in sorted(files, key=rank, reverse=True)}


def checked_metadata(index: StaticIndex, file: Held) -> bytes:
    metadata = index.metadata(file.folder, file.entry)
    if metadata is None:
        raise Failure(f"{index.where(file.key)}.metadata is lost or damaged; let `plan index verify` mend it first")
    return metadata
