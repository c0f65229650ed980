"""Learn which release of torchvision or torchaudio belongs to a torch that is newer than the catalog."""

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from planner.catalog.catalog import TorchBuild
from planner.matrix.loading import Matrix
from planner.plan import axes
from planner.remote.site import Account, Site
from planner.remote.wheels import read_wheel
from planner.sync.listings import Wheel, wheels


def learn_companions(matrix: Matrix) -> Iterator[dict[str, str]]:
    """The lock's `companions`, for the packages whose version the matrix leaves open."""
    catalog = matrix.catalog
    names = [
        name
        for name, package in matrix.tables.packages.items()
        if name in catalog.companion_names and not package.model_fields_set & {"version", "path", "url", "ref"}
    ]
    settled = {build.torch for build in catalog.builds}
    builds = {
        pair.torch: pair.build
        for pair in axes.pairs(matrix)
        if pair.build and pair.build.index in matrix.lock.indexes
        if Version(pair.torch.base_version) not in settled and not pair.torch.is_devrelease
    }
    for torch, build in builds.items():
        for name in names:
            if version := _companion(matrix, name, build):
                yield {"torch": str(torch), "name": name, "version": version}


def _companion(matrix: Matrix, name: str, torch: TorchBuild) -> str | None:
    """The release on torch's own index that pins this torch, or else the newest that allows it."""
    assert torch.index
    listed = wheels(torch.index, name, flat=torch.index in matrix.lock.flat_indexes, may_lack=True) or []
    oldest = Version(matrix.catalog.companions[matrix.catalog.builds[-1].torch][name])
    # The source is built from a tag, which has three numbers and no suffix.
    releases = {
        Version(".".join(map(str, wheel.version.release[:3]))): wheel
        for wheel in listed
        if not wheel.version.is_devrelease
    }
    is_newest = all(other.torch <= torch.torch for other in matrix.torch_builds if other.index == torch.index)
    allowing = []
    for release in sorted((release for release in releases if release >= oldest), reverse=True):
        required = _required_torch(Site(torch.index, Account.TORCH), releases[release])
        if not required:
            # Where nothing says which torch it is for, it can only be taken for the index's newest.
            allowing += [release] if is_newest else []
        elif required.contains(torch.version, prereleases=True):
            if any(clause.operator == "==" for clause in required):
                return str(release)
            allowing.append(release)
    return str(allowing[0]) if allowing else None


def _required_torch(site: Site, wheel: Wheel) -> SpecifierSet | None:
    package = read_wheel(site, wheel.filename, wheel.url)
    return next((one.specifier for one in package.requirements if one.name == "torch"), None)
