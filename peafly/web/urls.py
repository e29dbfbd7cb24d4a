"""One spelling for each address, and the parts of it that a crawl decides by."""

import base64
import re
import string
from fnmatch import fnmatchcase
from urllib.parse import unquote, unquote_to_bytes

from ada_url import join_url

MAX_URL_LENGTH = 8000

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_TRACKING = re.compile(
    r"(utm_\w+|[gd]clid|gclsrc|[gw]braid|fbclid|msclkid|yclid|twclid|ttclid|igshid|mc_[ce]id|_ga|_gl"
    r"|_hsenc|_hsmi|mkt_tok|phpsessid|jsessionid)(=|$)",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_LOGIN = re.compile(r"^(https?://)([^/@]*)@")
# "example.org:8080/a" has a port, while "mailto:a" has a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(/|$))(?![^/]+@[^/]+/)", re.IGNORECASE)
# As in browsers: a port, a bare IP address or a name without a dot is a server that seldom has TLS.
_PLAIN_HTTP_HOST = re.compile(r"([^/@]+:(?!8?443\b)\d+|[\d.]+|\[[^/]+\]|[\w-]+)([/?#]|$)")
_HOST_PORT = re.compile(r":\d+$")
_NO_BASE = "about:blank"


class NotWebError(ValueError):
    """A well-formed address of another kind, such as mailto: or file:."""


def absolute(reference: str, base: str = _NO_BASE) -> str:
    """The address that a browser would ask for, login included. Raises ValueError if there is none."""
    url = join_url(base, reference).partition("#")[0]
    if not url.startswith(("http://", "https://")):
        raise NotWebError(url.partition(":")[0] + ":")
    if len(url) > MAX_URL_LENGTH:
        raise ValueError("too long")
    return url


def without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url) if "@" in url else url


def normalise(reference: str, base: str = _NO_BASE) -> str:
    """The name under which a page is fetched and indexed. Raises ValueError as `absolute` does."""
    url = without_login(absolute(reference, base))
    if "%" in url:
        url = _ESCAPE.sub(_plainest_escape, url)
    path, _, query = url.partition("?")
    if ";" in path:
        path = _PATH_SESSION.sub("", path)
    if query:
        query = "&".join(field for field in query.split("&") if field and not _TRACKING.match(field))
    return f"{path}?{query}" if query else path


def _plainest_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def read_typed(text: str) -> tuple[str, str | None]:
    """Read an address as people type it: the normal URL, and an Authorization header if it had a login."""
    text = text.strip()
    if len(text) > MAX_URL_LENGTH:
        raise ValueError("too long")
    if not _SCHEME.match(text):
        text = text.removeprefix("//")
        text = ("http://" if _PLAIN_HTTP_HOST.match(text) else "https://") + text
    url = absolute(text)
    login = _LOGIN.match(url)
    if not login:
        return normalise(url), None
    user, _, password = login[2].partition(":")
    return normalise(url), "Basic " + base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()


def masked(text: str) -> str:
    """Text that failed to parse as an address, without anything that may be a login."""
    return re.sub(r"^(\s*\w+://)?.*@", r"\1", text[:MAX_URL_LENGTH], flags=re.DOTALL)


def origin(url: str) -> str:
    """Scheme, host and port of a normal URL."""
    return url[: url.index("/", len("https://"))]


def host(url: str) -> str:
    """Host and port of a normal URL."""
    return url.split("/", 3)[2]


def hostname(url: str) -> str:
    return _HOST_PORT.sub("", host(url)).strip("[]")


def path(url: str) -> str:
    """The path of a normal URL, without its query."""
    return url[len(origin(url)) :].partition("?")[0]


def folder(url: str) -> str:
    return url[: url.partition("?")[0].rindex("/") + 1]


def is_within(url: str, root: str) -> bool:
    """Whether `url` is the folder `root` or lies below it, under either scheme."""
    return (url.partition(":")[2].partition("?")[0] + "/").startswith(root.partition(":")[2])


def matches(url: str, pattern: str) -> bool:
    """Whether a glob matches whole parts of the address, from one slash to another."""
    glob = f"*/{unquote(pattern).strip('/')}/*"
    return any(fnmatchcase(f"/{unquote(form)}/", glob) for form in {url, url.partition("?")[0]})
