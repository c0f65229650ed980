"""Inspect a ROCm wheel, conda package or libtorch zip, with no GPU and no ROCm, and without running its code."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from planner.artifacts.archive import opened, printable
from planner.artifacts.finding import find
from planner.artifacts.listing import file_list
from planner.artifacts.package import BuiltPackage, WheelPackage, package_in, whole_record
from planner.audit.claim import Claim
from planner.audit.contents import Contents, read_contents
from planner.audit.device import check_device_code, promised, standalone_code
from planner.audit.given_torch import GivenTorch, load_torch
from planner.audit.linking import check_linking
from planner.audit.metadata import check_listing, check_metadata
from planner.audit.pin import check_pin
from planner.audit.porting import check_port
from planner.audit.report import UNREADABLE, AuditReport, Defect, Note, Remark
from planner.audit.requirements import check_requirements
from planner.audit.symbols import check_symbols
from planner.audit.targets import ordered, resolve
from planner.errors import InputError

_OTHER_SYSTEMS = {"Windows": ("win", (".dll", ".pyd")), "macOS": ("macosx", (".dylib",))}


def audit(path: Path, *, gpus: Sequence[str] = (), torch: Path | None = None) -> AuditReport:
    """Find what would go wrong with the built file at `path`.

    `gpus` are the targets or products that it must serve; by default, those of its build record. `torch` is a torch
    to resolve its symbols against. Raises InputError for a file that is unreadable, corrupt or hostile.
    """
    return _audit(path, resolve(gpus), load_torch(torch) if torch else None)


def audit_all(paths: Sequence[Path], *, gpus: Sequence[str] = (), torch: Path | None = None) -> Iterator[AuditReport]:
    """Audit files, and the built files in folders. A path that cannot be read gets a report that says so."""
    targets, against = resolve(gpus), load_torch(torch) if torch else None
    for path in paths:
        try:
            files = find([path])
        except InputError as error:
            yield _unreadable(path, error)
            continue
        for file in files:
            try:
                yield _audit(file, targets, against)
            except InputError as error:
                yield _unreadable(file, error)


def _audit(path: Path, targets: tuple[str, ...], torch: GivenTorch | None) -> AuditReport:
    with opened(path) as archive:
        package = package_in(archive)
        listing = file_list(archive, package)
        contents = read_contents(archive, listing, exports=torch is not None)
        if system := _other_system(package, contents):
            message = f"it is built for {system}, and only files for Linux are supported"
            return AuditReport(path, problems=(Defect("unsupported-platform", message, "Use the Linux build."),))
        claim = Claim.of(package)
        expected = targets or promised(claim)
        remarks: list[Remark] = [
            *check_device_code(contents, claim, expected),
            *check_linking(contents, claim),
            *check_symbols(contents, claim, torch),
            *check_metadata(claim),
            *check_listing(listing, contents),
            *check_pin(contents, claim),
            *check_requirements(claim),
            *check_port(whole_record(package, archive)),
        ]
    libraries = {printable(each.name): ordered(each.code.targets) for each in contents.libraries if each.code.bundles}
    code_objects = {
        printable(name): ordered(kind.target for kind in kinds)
        for name, kinds in standalone_code(contents, claim).items()
    }
    return AuditReport(
        path=path,
        gpus=ordered(target for targets in (*libraries.values(), *code_objects.values()) for target in targets),
        problems=tuple(Defect(p.id, printable(p.message), p.fix) for p in remarks if isinstance(p, Defect)),
        record=package.record.to_json() if package.record else None,
        expected=tuple(map(printable, expected)),
        libraries=libraries,
        code_objects=code_objects,
        notes=tuple(printable(note.message) for note in remarks if isinstance(note, Note)),
    )


def _other_system(package: BuiltPackage, contents: Contents) -> str | None:
    """The system that a package is for, by its tag or by its libraries, unless that is Linux."""
    tags = package.platforms if isinstance(package, WheelPackage) else []
    for system, (tag, suffixes) in _OTHER_SYSTEMS.items():
        only_theirs = not contents.libraries and any(name.endswith(suffixes) for name in contents.names)
        if only_theirs or any(each.startswith(tag) for each in tags):
            return system
    return None


def _unreadable(path: Path, error: InputError) -> AuditReport:
    return AuditReport(path, problems=(Defect(UNREADABLE, str(error), "Fetch or build the file again."),))
