"""Connect to an S3 bucket as the environment, or an AWS profile, says."""

import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING

import httpx
from obstore.store import S3Store

from planner.errors import InputError
from planner.model.locations import is_http
from planner.model.secrets import masked
from planner.remote.connections import certificate_files, proxy_for

if TYPE_CHECKING:
    from obstore.store import S3Config, S3CredentialProvider

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_IN_HEADERS = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN")
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_REGION = re.compile(r"[\w-]+", re.ASCII)
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def connect(url: str) -> S3Store:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII):
        raise InputError(f"{url}: {bucket!r} is not a bucket's name; write s3://BUCKET/PREFIX")
    _tidy_environment()
    if problems := _problems():
        raise InputError(*problems)
    has_keys = any(name in os.environ for name in (*_KEYS, "AWS_SKIP_SIGNATURE"))
    endpoint, region = _first_of(_ENDPOINTS), _first_of(_REGIONS)
    provider = None
    if not (has_keys and endpoint and region):
        provider, profile = _profile(with_credentials=not has_keys)
        endpoint, region = endpoint or profile.get("endpoint_url"), region or profile.get("region")
    region = region or "us-east-1"
    address = httpx.URL(endpoint or f"https://s3.{region}.amazonaws.com")
    _check_route(address)
    config: S3Config = {"region": region, "endpoint": endpoint} if endpoint else {"region": region}
    return S3Store(
        bucket,
        prefix=prefix or None,
        config=config,
        credential_provider=provider,
        client_options={"allow_http": address.scheme == "http", "timeout": "300s"},
        retry_config={"max_retries": 5, "retry_timeout": timedelta(minutes=10)},
    )


def has_conditional_writes() -> bool:
    return os.environ.get("AWS_CONDITIONAL_PUT") != "disabled"


def _first_of(names: tuple[str, ...]) -> str | None:
    return next((os.environ[name] for name in names if name in os.environ), None)


def _tidy_environment() -> None:
    """A pasted key often ends in a newline, and a CI variable that is not set arrives empty.

    obstore and boto3 read the environment themselves, so it is mended in place.
    """
    for name, value in list(os.environ.items()):
        if name.startswith("AWS_") and not value.strip():
            del os.environ[name]
        elif name.startswith("AWS_") and value != value.strip():
            os.environ[name] = value.strip()


def _problems() -> list[str]:
    env = os.environ
    problems = [
        f"{name}: {masked(env[name])!r} is not a URL; write it like https://s3.example.com"
        for name in _ENDPOINTS
        if name in env and not _is_endpoint(env[name])
    ]
    problems += [
        f"{name}: {env[name]!r} is not a region; write it like us-east-1"
        for name in _REGIONS
        if name in env and not _REGION.fullmatch(env[name])
    ]
    problems += [
        f"{name} holds a space, a line break or a letter outside ASCII; copy it again"
        for name in _IN_HEADERS
        if not re.fullmatch("[!-~]*", env.get(name, ""))
    ]
    if len([name for name in _KEYS if name in env]) == 1:
        problems.append(f"only one of {' and '.join(_KEYS)} is set; set both, or neither to use an AWS profile")
    if env.get("AWS_CONDITIONAL_PUT", "etag") not in ("etag", "disabled"):
        problems.append(f"AWS_CONDITIONAL_PUT: unknown value {env['AWS_CONDITIONAL_PUT']!r}; use etag or disabled")
    return problems


def _is_endpoint(text: str) -> bool:
    """obstore would panic on any other."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    is_plain = re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", text, re.ASCII)
    return bool(is_plain and url.host) and (url.port or 0) < 1 << 16


def _check_route(address: httpx.URL) -> None:
    """obstore reads the proxies and the certificates itself, and does not say what is wrong with them."""
    if address.scheme == "https":
        certificate_files()
    proxy = proxy_for(address)
    if proxy and not is_http(proxy):
        raise InputError(
            f"the proxy {masked(proxy)} cannot be used for S3, which takes no SOCKS proxy; "
            f"name an http:// one in {address.scheme.upper()}_PROXY, or add {address.host} to NO_PROXY"
        )


def _profile(*, with_credentials: bool) -> tuple["S3CredentialProvider | None", dict[str, str]]:
    """The credentials that the AWS command line would use, and its profile, whose settings hold with any keys."""
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError

    provider = None
    try:
        session = botocore.session.Session()
        profile: dict[str, str] = session.get_scoped_config()
        if with_credentials:
            from obstore.auth.boto3 import Boto3CredentialProvider

            if session.get_credentials() is None:
                raise InputError(f"there are no credentials for S3; set {' and '.join(_KEYS)}, or AWS_PROFILE")
            provider = Boto3CredentialProvider(session, ttl=timedelta(minutes=10))
            provider()  # A sign-in that has run out is best reported before any request.
    except (BotoCoreError, ClientError) as error:
        raise InputError(
            f"the AWS profile cannot be used ({masked(str(error))}); check AWS_PROFILE, or run `aws sso login`"
        ) from None
    if (endpoint := profile.get("endpoint_url")) and not _is_endpoint(endpoint):
        raise InputError(f"the AWS profile's endpoint_url {masked(endpoint)!r} is not a URL; start it with https://")
    if (region := profile.get("region")) and not _REGION.fullmatch(region):
        raise InputError(f"the AWS profile's region {region!r} is not a region; write it like us-east-1")
    return provider, profile
