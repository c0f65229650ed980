"""The torch builds that a matrix knows: the catalog's, the lock's, those it declares, and those it names by label."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.version import Version

from planner.catalog.amd import stage_of, without_lightweight
from planner.catalog.catalog import Catalog, TorchBuild
from planner.matrix import axis
from planner.matrix.axis import AxisValue
from planner.matrix.lock import Lock, LockedTorch
from planner.matrix.schema import MatrixFile, TorchBuildTable
from planner.model.label import Label, series
from planner.model.python import Python


def find_build(builds: Iterable[TorchBuild], version: Version) -> TorchBuild | None:
    """The build of this version, or else the one whose `torch.__version__` it is."""
    alike = [build for build in builds if without_lightweight(build.version) == without_lightweight(version)]
    exact = [build for build in alike if str(build.version) == str(version)]
    return next(iter(exact or alike), None)


def how_to_declare(version: Version) -> str:
    return (
        "If it is installed where you build, add these lines; if an index has it, add its `index` too:\n"
        f'[[torch-builds]]\nversion = "{version}"'
    )


class TorchBuilds:
    """Gathers `builds`, with the user's own last, and the `problems` of the keys that name them.

    In its `tables`, each torch that was written in short has its whole version.
    """

    def __init__(self, tables: MatrixFile, lock: Lock, catalog: Catalog) -> None:
        self.tables, self.lock, self.catalog = tables, lock, catalog
        self.upstream = tables.matrix.torch_index or catalog.index
        self.problems: list[str] = []
        self._by_version: dict[str, TorchBuild] = {}
        for build in (*self._from_upstream(), *self._declared()):
            self._add(build)
        values = tuple(dict.fromkeys(map(self._completed, tables.matrix.torch)))
        self.tables = tables.model_copy(update={"matrix": tables.matrix.model_copy(update={"torch": values})})
        for value in values:
            if value.labelled:
                self._add_labelled(value.labelled)
        self.problems += self._rocm_problems()

    @property
    def builds(self) -> tuple[TorchBuild, ...]:
        return tuple(self._by_version.values())

    @property
    def _unread_tables(self) -> list[TorchBuildTable]:
        return [table for table in self.tables.torch_builds if table.index not in self.lock.indexes]

    def _add(self, build: TorchBuild) -> None:
        self._by_version.pop(str(build.version), None)
        self._by_version[str(build.version)] = build

    def _completed(self, value: AxisValue) -> AxisValue:
        """`2.12+rocm7.2` is that series' newest release. `2.11+rocm7.13` is AMD's, as upstream skipped that ROCm."""
        version, label = value.labelled, value.label
        if version is None or label is None or find_build(self.builds, version):
            return value
        local = version.local
        upstreams = {series(build.rocm) for build in self.catalog.builds}
        amds = self.catalog.amd.release(label.rocm, version)
        is_skipped_by_upstream = label.rocm not in upstreams and label.rocm < max(upstreams)
        if amds and is_skipped_by_upstream and self.catalog.is_upstreams(version):
            local = f"rocm{amds.rocm}"
        public = version.public
        if public == str(series(version)):
            listed = [build for release in self.catalog.amd.releases for build in release.builds]
            known = [build.version for build in self.builds if build.version.local == local]
            if not self.catalog.is_upstreams(Version(f"{public}+{local}")):
                known = known or listed
            releases = [Version(each.public) for each in known if series(each) == series(version)]
            public = str(max(releases, key=lambda each: (not each.is_prerelease, each), default=f"{public}.0"))
        return axis.torch(f"{public}+{local}")

    def _rocm_problems(self) -> Iterator[str]:
        """`rocm` must have the ROCm of each torch that names one, and may be left out only if they all do."""
        values = self.tables.matrix
        implied = {value: rocm for value in values.torch if (rocm := self._rocm_of_label(value))}
        wanted = [str(rocm) for rocm in sorted(set(map(series, implied.values())))]
        is_needed = not all(map(self._implies_rocm, values.torch))
        if is_needed and not values.rocm:
            yield f"matrix.rocm: missing; add it, like rocm = {json.dumps(wanted or ['7.2'])}"
        for value, rocm in implied.items():
            if values.rocm and not any(one.has_rocm(rocm) for one in values.rocm):
                write = f"write rocm = {json.dumps(wanted if len(wanted) > 1 else wanted[0])}"
                fix = write if is_needed else f"{write}, or take `rocm` out"
                named = ", ".join(map(str, values.rocm))
                yield f"matrix.torch: {value} is built for ROCm {rocm}, but `rocm` is {named}; {fix}"

    def _rocm_of_label(self, value: AxisValue) -> Version | None:
        if value.label:
            return value.label.rocm
        known = find_build(self.builds, value.labelled) if value.labelled else None
        return known.rocm if known else None

    def _implies_rocm(self, value: AxisValue) -> bool:
        """A labelled version does, or else has a problem of its own. Another does if it is a declared one."""
        declared = [Version(table.version.public) for table in self.tables.torch_builds if table.version]
        return value.labelled is not None or any(map(value.has_torch, declared))

    def _from_upstream(self) -> Iterator[TorchBuild]:
        """An index that the lock has read has only what the lock says."""
        for build in (*self.catalog.builds, *self.catalog.expected_builds):
            index = f"{self.upstream}/rocm{build.rocm}"
            if index not in self.lock.indexes:
                yield replace(build, index=index)
        for entry in self.lock.torch_builds:
            label = Label.of(entry.version)
            if label and entry.index.startswith(f"{self.upstream}/"):
                yield self._locked(entry, label.rocm)

    def _locked(self, entry: LockedTorch, rocm: Version) -> TorchBuild:
        pythons = frozenset(entry.python) or self.catalog.pythons(entry.version)
        return TorchBuild(entry.version, rocm, pythons, entry.index)

    def _declared(self) -> Iterator[TorchBuild]:
        tables = self.tables.torch_builds
        for entry in self.lock.torch_builds:
            wanting = [table for table in tables if table.covers(entry.index, entry.version)]
            if wanting:
                table = next((table for table in wanting if table.version), wanting[0])
                if rocm := self._rocm(entry.version, table, f"torch-builds[{tables.index(table)}]"):
                    yield replace(self._locked(entry, rocm), gpus=table.gpus)
        for number, table in enumerate(tables):
            if table.version and table.index not in self.lock.indexes:
                yield from self._stated(table.version, table, f"torch-builds[{number}]")

    def _stated(self, version: Version, table: TorchBuildTable, where: str) -> Iterator[TorchBuild]:
        rocm = self._rocm(version, table, where)
        if table.index:
            pythons = frozenset(table.python) or self.catalog.pythons(version)
        else:
            pythons = frozenset(table.python) or self._installed_python(version, where)
        if rocm:
            yield TorchBuild(version, rocm, pythons, table.index, table.gpus, table.image)

    def _rocm(self, version: Version, table: TorchBuildTable, where: str) -> Version | None:
        """The label's ROCm. Where the version has none, the table or the matrix must name just one."""
        if label := Label.of(version):
            if table.rocm and not table.rocm.has_rocm(label.rocm):
                self.problems.append(f"{where}.rocm: {version} is built for ROCm {label.rocm}; take `rocm` out")
            return label.rocm
        named = [table.rocm] if table.rocm else self.tables.matrix.rocm
        if len(named) == 1 and named[0].version:
            return Version(named[0].version.base_version)
        if table.version:
            fix = 'name just that one in this table, like rocm = "7.0"'
        elif len(self.tables.matrix.torch) == 1:
            fix = 'name just that one under [matrix], like rocm = "7.0"'
        else:
            fix = f'name it in lines like these:\n[[torch-builds]]\nversion = "{version}"\nrocm = "7.0"'
        self.problems.append(
            f"{where}: {version} does not say which ROCm it was built for (its torch.version.hip will do); {fix}"
        )
        return None

    def _installed_python(self, version: Version, where: str) -> frozenset[Python]:
        named = self.tables.matrix.python
        if len(named) == 1 and named[0].python:
            return frozenset([named[0].python])
        self.problems.append(
            f"{where}: {version} is installed for one Python; name just that one, like "
            'python = "3.12", under [matrix] or in a [[torch-builds]] table for it'
        )
        return frozenset()

    def _add_labelled(self, version: Version) -> None:
        """A pasted `torch.__version__`. Its label says where it comes from, unless the build is known already."""
        if not find_build(self.builds, version) and not any(table.version == version for table in self._unread_tables):
            for build in self._by_label(version):
                self._add(build)

    def _by_label(self, version: Version) -> Iterator[TorchBuild]:
        label = Label.of(version)
        locked = [
            entry
            for entry in self.lock.torch_builds
            if without_lightweight(entry.version) == without_lightweight(version)
        ]
        if (version.local or "").startswith("rocmsdk"):
            self.problems.append(
                f"matrix.torch: {version} has the label of AMD's builds for Windows, and this planner builds only for "
                f'Linux; name the torch that you run there, or write "{series(version)}" and give `rocm`. '
                f"Some early builds for Linux had it too. {how_to_declare(version)}"
            )
        elif label is None:
            yield from self._stated(version, TorchBuildTable.model_construct(), "matrix.torch")
        elif label.from_source or label.torch:
            fix = f'write torch = "{version.public}+{label.index}"; [packages.torch] compiles torch from source'
            self.problems.append(f"matrix.torch: {version} has a label that this planner gives; {fix}")
        elif locked:
            yield self._locked(next((entry for entry in locked if entry.version == version), locked[0]), label.rocm)
        elif not self.catalog.is_upstreams(version):
            yield from self._from_amd(version, label.rocm)
        elif version.is_devrelease:
            index = f"{self.upstream}/nightly/{label.index}"
            yield TorchBuild(version, label.rocm, self.catalog.pythons(version), index, confirmed=False)

    def _from_amd(self, version: Version, rocm: Version) -> Iterator[TorchBuild]:
        amd = self.catalog.amd
        index = amd.index(rocm, self.catalog.amd_folder(self.tables.wanted_gpus), stage_of(version))
        if index is None and any(table.version is None for table in self._unread_tables):
            return  # `plan sync` may yet find it there.
        if not amd.has_channel(rocm, stage_of(version)):
            self.problems.append(f"matrix.torch: no index is known to have {version}. {how_to_declare(version)}")
            return
        if index is None:
            self.problems.append(
                f"matrix.torch: AMD has {version} on one index for each GPU family; name one family "
                'in each `gpus`, like gpus = "gfx942", or give its `index` in a [[torch-builds]] table'
            )
            return
        release = amd.release(rocm, version)
        pythons = self.catalog.pythons(version) | (release.pythons if release else frozenset())
        yield TorchBuild(amd.file_version(version, rocm), rocm, pythons, index, confirmed=False)
