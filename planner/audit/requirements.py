"""Checks of what a package asks its installer for, beside torch."""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement

from planner.artifacts.package import WheelPackage
from planner.audit.claim import Claim
from planner.audit.report import Defect, Note, Remark
from planner.catalog.binaries import binary_facts, matches
from planner.model.wording import some


def check_requirements(claim: Claim) -> Iterator[Remark]:
    package = claim.package
    found = [name for name in claim.dependencies if matches(name, binary_facts().cuda_packages)]
    if isinstance(package, WheelPackage):
        found += [_shown(each) for each in package.requirements if _selects_cuda(each)]
    if found and claim.rocm:
        fix = "Patch the package to require the ROCm counterpart, or nothing; `plan shell` and `plan patch` do that."
        yield Defect("requires-cuda", f"it requires {some(found, most=10)}, which only NVIDIA's GPUs can use", fix)
    elif found:
        yield Note(f"taken for a CUDA backend's requirements, since the package names no ROCm: {some(found)}")
    if package.record and package.record.overridden:
        yield Note(f"its source asks for {some(package.record.overridden)}, which what it was built with does not meet")


def _selects_cuda(requirement: Requirement) -> bool:
    """By an extra, as in jax[cuda12], or by a label, as in torchvision==0.20.1+cu124. Torch has a check of its own."""
    choices = [*requirement.extras, *(each.version.partition("+")[2] for each in requirement.specifier)]
    return requirement.name != "torch" and any(re.match(r"cu\d\d|(and[-_])?cuda", choice) for choice in choices)


def _shown(requirement: Requirement) -> str:
    """Without any URL, which may hold a password."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return f"{requirement.name}{extras}{requirement.specifier}"
