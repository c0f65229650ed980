"""Read the pages of a package index, as HTML (PEP 503) or as JSON (PEP 691)."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qs, unquote, urldefrag, urljoin, urlsplit

from packaging.utils import canonicalize_name

from planner.errors import Failure
from planner.model.locations import is_public_pypi
from planner.remote.site import Account, Site, shown

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1, */*;q=0.01"
_DISTRIBUTIONS = (".whl", ".zip", ".tar.gz", ".tar.bz2", ".egg")
_REDIRECTS = 10
NOT_FOUND = (404, 410)


@dataclass(frozen=True)
class Page:
    url: str
    """Where it was found, after any redirects."""
    body: bytes

    def resolve(self, href: str) -> str:
        """Where a link on the page leads."""
        if self.url.startswith("s3:"):  # urljoin does not know this scheme.
            return f"{self.url.rpartition('/')[0]}/{href}"
        return urljoin(self.url, href)


@dataclass(frozen=True)
class Link:
    """A file that a page lists."""

    filename: str
    url: str
    sha256: str | None
    yank_reason: str | None
    """It may be empty. None if the file is not yanked."""
    uploaded: str | None
    fingerprint: str | None
    """Only our own static pages give one."""
    unaudited: bool = False

    @property
    def yanked(self) -> bool:
        return self.yank_reason is not None


_known: dict[str, tuple[str, Page]] = {}
"""The last page from each URL, with its ETag. It is used only after the server has confirmed it."""


def links(site: Site, path: str, project: str, absent: Collection[int] = NOT_FOUND) -> list[Link] | None:
    """The files on the page at `path` under an http(s) or file: index. None if there is no such page."""
    page = fetch_page(site, path, absent)
    return None if page is None else parse_links(page, project, site.account or Account.INDEX)


def fetch_page(site: Site, path: str, absent: Collection[int] = NOT_FOUND) -> Page | None:
    """None if the status is one of `absent`. Any other answer but the page is a Failure."""
    url = start = f"{site.url.rstrip('/')}/{path}"
    if url.startswith("file:"):
        return _read_file(url)
    for _ in range(_REDIRECTS):
        headers = {"Accept": _ACCEPT, "Cache-Control": "max-age=0"}
        if url in _known:
            headers["If-None-Match"] = _known[url][0]
        with site.get(url, headers, absent, follow=False) as response:
            response.read()
        if response.next_request is None:
            break
        url = str(response.next_request.url)
        if is_public_pypi(url) and not is_public_pypi(start):
            return None  # This is how pypiserver and GitLab say that they lack a project.
    if response.status_code == 304 and url in _known:
        return _known[url][1]
    # After a redirect to some other name, it is a login page that is missing.
    if response.status_code in absent and _last_part(url) == _last_part(start):
        return None
    if response.status_code != 200:
        raise site.refusal(response)
    page = Page(url, response.content)
    if "ETag" in response.headers:
        _known[url] = response.headers["ETag"], page
    return page


def parse_links(page: Page, project: str, account: Account = Account.INDEX) -> list[Link]:
    try:
        return _json_links(page) if page.body.lstrip().startswith(b"{") else _html_links(page, project)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure(
            f"{shown(page.url)}: the answer is not a page of a package index (a login page, perhaps); "
            f"check the index URL, and {account}"
        ) from None


def _read_file(url: str) -> Page | None:
    path = Path(unquote(urlsplit(url).path))
    try:
        return Page(url, (path / "index.html" if url.endswith("/") else path).read_bytes())
    except FileNotFoundError:
        return None


def _last_part(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]


def _json_links(page: Page) -> list[Link]:
    data = json.loads(page.body)
    if data["meta"]["api-version"].partition(".")[0] != "1":
        raise ValueError("another version of the API")
    return [
        Link(
            filename=file["filename"],
            url=page.resolve(file["url"]),
            sha256=file["hashes"].get("sha256", "").lower() or None,
            yank_reason=_reason(file.get("yanked")),
            uploaded=file.get("upload-time"),
            fingerprint=file.get("_fingerprint"),
            unaudited="_unaudited" in file,
        )
        for file in data["files"]
    ]


def _reason(yanked: object) -> str | None:
    """A JSON page gives a reason, or else true or false."""
    if not yanked:
        return None
    return yanked if isinstance(yanked, str) else ""


class _Tags(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[str, dict[str, str]]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((tag, {name: value or "" for name, value in attrs}))


def _html_links(page: Page, project: str) -> list[Link]:
    text = page.body.decode(errors="replace")
    tags = _Tags(text).found
    found = []
    for tag, attributes in tags:
        href, fragment = urldefrag(attributes.get("href", ""))
        filename = unquote(urlsplit(href).path.rpartition("/")[2])
        if tag == "a" and filename.endswith(_DISTRIBUTIONS):
            link = Link(
                filename=filename,
                url=page.resolve(href),
                sha256=parse_qs(fragment).get("sha256", [""])[0].lower() or None,
                yank_reason=attributes.get("data-yanked"),
                uploaded=attributes.get("data-upload-time"),
                fingerprint=attributes.get("data-fingerprint") or None,
                unaudited="data-unaudited" in attributes,
            )
            found.append(link)
    # A page with no files must show in some other way that it is this project's page.
    declared = any(attributes.get("name") == "pypi:repository-version" for _, attributes in tags)
    titled = f"links-for-{canonicalize_name(project)}" in canonicalize_name(text.replace(" ", "-"))
    if not (found or declared or titled):
        raise ValueError("not a page of links")
    return found
