"""Keep secrets out of what is written down: refuse them in users' text, and mask them in logs and messages."""

import base64
import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote, urlsplit

MASK = "***"

_IN_URLS = tuple(
    re.compile(pattern, re.IGNORECASE | re.VERBOSE)
    for pattern in (
        # A password that holds / ? or #. The colon before it is told from a port's by what follows.
        r"""://(?P<secret> [^\s"/:@\[]{1,256} : (?!\d+\b) [^\s"@/?\#]{0,512}+ [/?\#] [^\s"@]{0,999}+ ) @ (?!sha256:)""",
        # The same with digits first. What comes before the colon is no host, and what follows the @ is one.
        r"""://(?P<secret> (?!localhost:)[\w-]{1,256} : \d [^\s"@]{0,512} ) @ [\w.-]+\.[a-z]{2,}(?![\w.-])""",
        # Over HTTP a token may stand alone, in the user's place. Elsewhere that is a name, as in ssh://git@.
        r"""https?://(?P<secret> [^\s"/]{1,4096} ) @""",
        r"""://(?P<secret> [^\s"/:@]{0,256} : [^\s"/]{1,4096} ) @ (?!sha256:)""",
        # A query's token or signature.
        r"""[?&] (?: [\w-]{0,32} (?:token|password|secret|signature|credential|api[_-]?key|access[_-]?key) | sig )
            = (?P<secret> [^\s"'&\#]+ )""",
        # A conda channel's token.
        r"""://[^\s/]{1,256}/t/(?P<secret> [\w-]{16,} )""",
    )
)
_TOKEN_IN_PATH = re.compile(r"(?<=[^/]/)(?=[^/\s]*[\dA-Z])[\w=-]{16,}(?=/)")
"""A long folder of an index's URL with a digit or a capital, which is likely to be a token."""
_SHELL_VARIABLE = re.compile(r"(?:[^:]*:)?\$(?:\w+|\{\w+\})")


def refuse_secrets(text: str, *, shell: bool = False) -> str:
    """Give the text back, or raise a ValueError that does not repeat it if a URL in it holds a password or a token.

    In a `shell` command, a variable such as $TOKEN may stand where the secret goes.
    """
    for secret in _secrets_in(text):
        if not (shell and _SHELL_VARIABLE.fullmatch(secret)):
            raise ValueError(
                "a URL here holds credentials, which would end up in recipes and logs; "
                "take the password or token out, and pass it in an environment variable"
            )
    return text


class Masker:
    """Hides the credentials of any URL, the secrets that an environment holds, and any `extra` values."""

    def __init__(self, env: Mapping[str, str], extra: Iterable[str] = ()) -> None:
        secrets = [secret.strip() for secret in (*_secrets_of(env), *extra)]
        spellings = {form for secret in secrets if secret for form in (*secret.splitlines(), quote(secret, safe=""))}
        # The longest go first, since one secret may hold another.
        self._secrets = sorted(filter(None, spellings), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        if "://" in text or "?" in text:
            for pattern in _IN_URLS:
                text = pattern.sub(_hide, text)
        return text


def masked(text: str) -> str:
    """One message, without the secrets of its URLs or of this process's environment."""
    return Masker(os.environ)(text)


def without_credentials(url: str) -> str:
    """The same address with no user, password or query, for a page that others read."""
    return Masker({})(url).replace(f"://{MASK}@", "://").partition("?")[0]


def is_plain_sdist_url(url: str) -> bool:
    """Whether an sdist's address has only the parts that public indexes use.

    A private index may have its token as any folder of the path, which nothing tells from a harmless name.
    """
    parts = urlsplit(url)
    folders, _, filename = parts.path.rpartition("/")
    project = re.sub(r"[-_.]+", "[-_.]+", re.sub(r"[^\w.-]", "", filename.rpartition("-")[0]))
    usual = rf"(/simple)?(/{project})?|/packages(/source/\w/{project}|(/[0-9a-f]{{2}}){{2}}/[0-9a-f]{{60}})?"
    return "@" not in parts.netloc and not parts.query and bool(re.fullmatch(usual, folders, re.IGNORECASE))


def _hide(match: re.Match[str]) -> str:
    text = match.string
    return text[match.start() : match.start("secret")] + MASK + text[match.end("secret") : match.end()]


def _secrets_in(text: str) -> list[str]:
    return [match["secret"] for pattern in _IN_URLS for match in pattern.finditer(text)]


def _secrets_of(env: Mapping[str, str]) -> list[str]:
    found = [env.get("AWS_SECRET_ACCESS_KEY", ""), env.get("AWS_SESSION_TOKEN", "")]
    for prefix in ("PLAN_INDEX", "PLAN_TORCH"):
        user, password = (env.get(f"{prefix}_{part}", "").strip() for part in ("USERNAME", "PASSWORD"))
        if user or password:
            # A name with no password is a token. A server may repeat the request's Authorization header.
            found += [password or user, base64.b64encode(os.fsencode(f"{user}:{password}")).decode()]
    for name, value in env.items():
        if name.upper().endswith(("INDEX_URL", "_PROXY")):
            for credentials in _secrets_in(value):
                user, _, password = credentials.partition(":")
                found += [password or user, unquote(password or user)]
            found += _TOKEN_IN_PATH.findall(value)
    return found
