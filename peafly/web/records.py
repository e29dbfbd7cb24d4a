"""What a crawl is given, what it remembers and what it yields. All of it can be pickled."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from peafly.document import Document
from peafly.web import urls

DEFAULT_DELAY = 0.5
DEFAULT_DEPTH = 100
DEFAULT_MAX_PAGES = 20_000

DISALLOWED = "disallowed by robots.txt"
SITEMAP_PREFIX = "sitemap:"
"""Starts the key of a sitemap's record. A page's key is its URL."""


class Problem(NamedTuple):
    cause: str
    """A short phrase, shared by all pages with this kind of problem."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause} ({self.detail})" if self.detail else self.cause


@dataclass(slots=True)
class Site:
    """One source, or the share of it that belongs to some hosts."""

    name: str
    starts: list[str]
    """Normal URLs that the user named."""
    is_list: bool = False
    is_refresh: bool = False
    """It was not named for this crawl, so a host that was public may not have turned private."""
    depth: int | None = None
    max_pages: int | None = None
    include: Collection[str] = ()
    exclude: Collection[str] = ()
    delay: float = DEFAULT_DELAY
    logins: dict[str, str] = field(default_factory=dict, repr=False)
    """Authorization headers, by origin."""
    locked: Collection[str] = ()
    """Origins that need a login which this crawl was not given."""
    is_forgotten: Callable[[str], bool] | None = None
    known: Collection[str] = ()
    """The keys of the records that this source owns."""
    fresh_since: float = float("inf")
    """Pages checked since then are not asked for again: this is how an interrupted crawl goes on."""

    @property
    def max_depth(self) -> int:
        if self.depth is not None:
            return self.depth
        return 0 if self.is_list else DEFAULT_DEPTH

    @property
    def has_links(self) -> bool:
        """Whether links matter: to be followed, or to tell that the depth limit was reached."""
        return bool(self.max_depth) or not self.is_list

    def rule_against(self, url: str, include: bool = True) -> Problem | None:
        """Which of the user's own rules keeps an address out."""
        if self.is_forgotten and self.is_forgotten(url):
            return Problem("forgotten")
        for pattern in self.exclude:
            if urls.matches(url, pattern):
                return Problem("excluded", f"--exclude {pattern}")
        if include and self.include and not any(urls.matches(url, pattern) for pattern in self.include):
            return Problem("not included", "no --include matches it")
        return None


class Place(NamedTuple):
    """How a source came to a page."""

    root: str
    """The folder within which links are followed."""
    depth: int
    named: bool
    """The way here never left a host that the user named, so a private address is allowed."""


@dataclass(slots=True)
class Visit:
    """A source's wish for one address."""

    source: str
    url: str
    place: Place
    hops: int = 0
    """How many redirects in a row led here."""
    calendar_steps: int = 0
    is_sitemap: bool = False
    guessed: bool = False
    """Nothing said that it exists, so its absence is no news."""
    afresh: bool = False
    """The body is needed even if it has not changed."""

    @property
    def key(self) -> str:
        return SITEMAP_PREFIX + self.url if self.is_sitemap else self.url

    def onward(self, url: str) -> "Visit":
        named = self.place.named and urls.hostname(url) == urls.hostname(self.url)
        return replace(self, url=url, place=self.place._replace(named=named), afresh=False)


@dataclass(frozen=True, slots=True)
class PageRecord:
    """What is remembered about one address."""

    places: dict[str, Place] = field(default_factory=dict)
    """By the name of each source that owns the page."""
    checked: float = 0.0
    public: bool = False
    """Its host had a public address."""
    indexed: bool = False
    size: int = 0
    digest: str = ""
    etag: str = ""
    modified: str = ""
    links: list[str] | None = None
    """Paths on the same host, or a sitemap's URLs. None if they were not looked for."""
    links_within: str = ""
    """If set, only the links within this folder were kept."""
    sitemaps: list[str] | None = None
    redirect: str = ""
    permanent: bool = False
    canonical: str = ""
    copy_of: str = ""
    problem: Problem | None = None
    """Why the last reply gave no text, or only a part of it."""
    failure: Problem | None = None
    """Why the last attempt got no usable reply. The other fields are from before it."""

    def lacks_links(self, root: str) -> bool:
        """Whether the page must be read again before its links within `root` can be followed."""
        if self.links is None:
            return bool(self.size) and not self.redirect
        return not root.startswith(self.links_within)

    def to_json(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in self.__slots__)
        return {name: value for name, value in values if value or value == []}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "PageRecord":
        fields = stored.copy()
        fields["places"] = {source: Place(*place) for source, place in stored["places"].items()}
        for name in fields.keys() & {"problem", "failure"}:
            fields[name] = Problem(*fields[name])
        return cls(**fields)


@dataclass(slots=True)
class Visited:
    """The new state of an address. Commit `record` with the change to its documents."""

    source: str
    key: str
    record: PageRecord
    """With no places left, it is to be deleted."""
    was_indexed: bool
    documents: list[Document] = field(default_factory=list)
    """They replace those at this address. With none, the old ones stay if `record.indexed`."""
    skipped: Problem | None = None


@dataclass(slots=True)
class Refused:
    """An address that was not asked for, and of which nothing is remembered."""

    source: str
    url: str
    problem: Problem


@dataclass(slots=True)
class LimitReached:
    source: str
    message: str


@dataclass(slots=True)
class Share:
    """The part of a crawl that one machine of several does in one go."""

    has_host: Callable[[str], bool]
    visits: list[Visit]
    """Those that other shares handed over."""
    text_bytes: int
    seconds: float
    """Pause after about this much text, or after this long."""


@dataclass(slots=True)
class Paused:
    """The share's turn is over. Crawl it again, with the new records, to go on."""


Event = Visited | Refused | LimitReached | Visit | Paused
"""A Visit is one to a host outside the share."""


class FetchError(Exception):
    """An address gave no usable reply."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.problem = Problem(cause, detail)
