"""Publish wheels to an index server by the upload API that twine speaks."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Any

import httpx
from packaging.metadata import parse_email

from planner.errors import Failure
from planner.index.artifact import Artifact, describe
from planner.index.outcomes import Avoidable, FileVerdict, PublishOptions, Remedy, against, as_new, before_writing
from planner.index.published_file import PublishedFile
from planner.index.reader import project_files
from planner.index.stores.storage import Advance
from planner.model.locations import wheel_index
from planner.model.secrets import masked
from planner.remote.site import Account, Site, shown

# Servers disagree on the status for a name that is taken, so their words count too.
_TAKEN = re.compile(r"already (exists?|been taken)|updating asset|cannot be updated|overwrite artifact", re.IGNORECASE)


class Server:
    def __init__(self, upload: str, url: str | None) -> None:
        """Both may hold `{label}`. Without `url`, the index is looked for under `upload`."""
        self.upload, self.url = upload, url

    def publish(self, artifacts: Sequence[Artifact], options: PublishOptions) -> Iterator[FileVerdict]:
        """Upload the wheels that are not there. If any file is refused at the outset, nothing is uploaded."""
        listed = cache(self._listed)
        outcomes = [
            self._judge(artifact, listed(artifact.label, artifact.entry.project), options) or as_new(artifact)
            for artifact in artifacts
        ]
        yield from before_writing(outcomes, options) or (
            self._upload(outcome.artifact, options) if outcome.action == "added" else outcome for outcome in outcomes
        )

    def _listed(self, label: str, project: str) -> list[PublishedFile]:
        if self.url:
            return project_files(wheel_index(self.url, self.upload, label).rstrip("/"), project)
        problems: list[str] = []
        for usual in ("simple", "+simple"):
            try:
                if files := project_files(f"{self._endpoint(label).rstrip('/')}/{usual}", project):
                    return files
            except Failure as error:
                problems += error.messages
        if problems:  # To upload unseen could replace a published file.
            raise Avoidable(Failure(problems[0]), Remedy.URL)
        return []

    def _endpoint(self, label: str) -> str:
        return self.upload.replace("{label}", label)

    def _judge(self, artifact: Artifact, listed: list[PublishedFile], options: PublishOptions) -> FileVerdict | None:
        """None if the name is free. Some servers would replace a file without a word."""
        file = next((file for file in listed if file.filename == artifact.entry.filename), None)
        if file is None:
            return None
        if file.sha256 and (file.sha256 == artifact.entry.sha256 or not options.skip_existing):
            return against(artifact, file.sha256, None, lambda: None, options)
        with tempfile.TemporaryDirectory() as folder:  # A server keeps no fingerprint, but the file does.
            theirs = describe(file.download(Path(folder)), artifact.label)
            return against(artifact, theirs.entry.sha256, theirs.entry.fingerprint, theirs.revision, options)

    def _upload(self, artifact: Artifact, options: PublishOptions) -> FileVerdict:
        site = Site(self._endpoint(artifact.label))
        with options.progress(artifact) as advance, _Watched(Path(artifact.origin), advance) as file:
            content = artifact.entry.filename, file, "application/octet-stream"
            response = site.post(_fields(artifact), {"content": content})
        if response.is_success and not re.search(r"type=.?password", response.text):
            return FileVerdict(artifact, "added")
        if response.status_code == 409 or _TAKEN.search(response.reason_phrase + response.text):
            # Another publisher was quicker, or the index could not be read.
            outcome = self._judge(artifact, self._listed(artifact.label, artifact.entry.project), options)
            problem = (
                f"{artifact.origin}: the server already has this name, and does not list it for comparison; "
                "raise `build-number` and build again"
            )
            return outcome or FileVerdict(artifact, "refused", problem, Remedy.URL)
        raise Failure(f"{artifact.origin}: {site.refusal(response)}{_advice(response, artifact)}")


class _Watched(FileIO):
    def __init__(self, path: Path, advance: Advance) -> None:
        super().__init__(path)
        self._advance = advance

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        self._advance(len(piece))
        return piece


def _fields(artifact: Artifact) -> dict[str, Any]:
    """The form is the wheel's core metadata, under the names that the upload API gives it."""
    metadata: dict[str, Any] = dict(parse_email(artifact.metadata)[0])
    metadata["keywords"] = ",".join(metadata.get("keywords", []))
    metadata["project_urls"] = [f"{name}, {url}" for name, url in metadata.get("project_urls", {}).items()]
    for plural in ("platforms", "supported_platforms", "license_files"):
        metadata[plural.removesuffix("s")] = metadata.pop(plural, None)
    return {name: value for name, value in metadata.items() if value} | {
        ":action": "file_upload",
        "protocol_version": "1",
        "filetype": "bdist_wheel",
        "pyversion": artifact.entry.filename.split("-")[-3],
        "sha256_digest": artifact.entry.sha256,
    }


def _advice(response: httpx.Response, artifact: Artifact) -> str:
    if response.status_code in (401, 403):
        return ""
    if response.has_redirect_location:
        return f"; it points to {shown(response.headers['Location'])}, so try that as the upload URL"
    if response.status_code == 413:
        return f"; raise its size limit, and its proxy's, above {artifact.entry.size / 1e6:,.0f} MB"
    if response.is_success:
        return f" with a login page; check the upload URL, and {Account.INDEX}"
    if response.status_code in (404, 405, 501):
        return f"; check that this is its upload URL, and that it has an index for {artifact.label}"
    words = " ".join(re.sub(r"<[^>]*>", " ", masked(response.text)[:4000]).split())[:300]
    return f": {words!r}" if words else ""
