"""Requests to one index, and the rules for who gets its password."""

import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any

import httpx

from planner.errors import Failure, InputError
from planner.model.secrets import masked, without_credentials
from planner.remote.connections import OWN_AUTHORITY, client_for, proxy_for
from planner.steps.source.web import is_loopback, login_of, may_get_torch_password

RETRY_SECONDS = (0.2, 1.0)
_PASSING_FAULTS = (429, 500, 502, 503, 504)
_REDIRECTS = 10


class Account(Enum):
    """A pair of environment variables that hold a user's name and a password."""

    INDEX = "PLAN_INDEX"
    """For the user's own index. It goes with every request there that others cannot read."""
    TORCH = "PLAN_TORCH"
    """For a private torch index. A matrix may name several indexes, so it goes only to one that refuses without it."""

    def __str__(self) -> str:
        return f"{self.value}_USERNAME and {self.value}_PASSWORD"

    def login(self) -> httpx.BasicAuth | None:
        user, password = login_of(self.value)
        if password and not user and self is Account.INDEX:
            raise InputError(
                "PLAN_INDEX_PASSWORD is set without PLAN_INDEX_USERNAME; for a token, that is often __token__"
            )
        return httpx.BasicAuth(os.fsencode(user), os.fsencode(password)) if user or password else None


@dataclass(frozen=True)
class Site:
    """An index's address and its account. Another server that it links or redirects to never gets the password."""

    url: str
    account: Account | None = Account.INDEX
    """None if the only login is in the URL itself, as it is for pip's index."""

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str], absent: Collection[int] = (), *, follow: bool = True
    ) -> Iterator[httpx.Response]:
        """The answer, whatever its status, with its body still to be read.

        The statuses in `absent` mean that there is no such page, and so are no request for a password.
        """
        with _explained(url):
            response = self._ask(httpx.URL(url), headers, absent)
            for _ in range(_REDIRECTS if follow else 0):
                if response.next_request is None:
                    break
                response.close()
                response = self._ask(response.next_request.url, headers, absent)
            with closing(response):
                yield response

    def post(self, data: Mapping[str, Any], files: Mapping[str, Any]) -> httpx.Response:
        """Send a form to the site's own address."""
        with _explained(self.url):
            url = httpx.URL(self.url)
            login = self._login() if self._may_get_password(url) else None
            return client_for(url).post(
                url,
                data=data,
                files=files,
                auth=login or httpx.USE_CLIENT_DEFAULT,
                timeout=httpx.Timeout(900, connect=10),  # A server may hash and copy gigabytes before it answers.
            )

    def refusal(self, response: httpx.Response) -> Failure:
        """What an error status means, and what to try."""
        status = masked(f"{shown(response.url)}: the server answered {response.status_code} {response.reason_phrase}")
        if response.status_code not in (401, 403) or self.account is None:
            return Failure(status)
        if not self._login():
            fix = f"set {self.account}"
        elif self._may_get_password(response.url):
            fix = f"check {self.account}"
        elif not _is_private(response.url):
            fix = f"{self.account} are never sent over plain HTTP to another machine, or through one; use https"
        else:
            fix = f"{self.account} are never sent to another server, or to a public index"
        if response.status_code == 403 and response.request.method == "GET":
            fix += "; S3 also answers 403 for a page that does not exist, unless its reader may s3:ListBucket"
        return Failure(f"{status}; {fix}")

    def _login(self) -> httpx.BasicAuth | None:
        return self.account.login() if self.account else None

    def _ask(self, url: httpx.URL, headers: Mapping[str, str], absent: Collection[int]) -> httpx.Response:
        login = self._login() if self._may_get_password(url) else None
        if login and self.account is Account.TORCH:
            response = _send(url, headers, None)
            if response.status_code not in (401, 403) or response.status_code in absent:
                return response
            response.close()
        return _send(url, headers, login)

    def _may_get_password(self, url: httpx.URL) -> bool:
        own = httpx.URL(self.url)
        if (
            (url.host, url.port) != (own.host, own.port)
            or url.scheme not in (own.scheme, "https")
            or not _is_private(url)
        ):
            return False
        return self.account is Account.INDEX or may_get_torch_password(str(url))


def _is_private(url: httpx.URL) -> bool:
    """Whether a request is encrypted, or else never leaves this machine."""
    if url.scheme == "https":
        return True
    proxy = proxy_for(url)
    return is_loopback(url.host) and (proxy is None or is_loopback(httpx.URL(proxy).host))


def shown(url: str | httpx.URL) -> str:
    """A URL for a message: no password, and no query, which may be a signature."""
    return without_credentials(str(url))


def _send(url: httpx.URL, headers: Mapping[str, str], login: httpx.BasicAuth | None) -> httpx.Response:
    """One GET, tried again after a fault that may pass. A time-out has taken long enough."""
    client = client_for(url)
    request = client.build_request("GET", url, headers=headers)
    for wait in RETRY_SECONDS:
        try:
            response = client.send(request, auth=login, stream=True)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            pass
        else:
            if response.status_code not in _PASSING_FAULTS:
                return response
            response.close()
        time.sleep(wait)
    return client.send(request, auth=login, stream=True)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = masked(str(error)) or type(error).__name__
        fix = OWN_AUTHORITY if "CERTIFICATE_VERIFY_FAILED" in cause else "check the URL, the network and any proxy"
        raise Failure(f"{shown(url)}: cannot be reached ({cause}); {fix}") from None
