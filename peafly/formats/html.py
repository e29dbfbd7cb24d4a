"""HTML: the title and main content of a page."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from peafly.document import Document


@dataclass(slots=True)
class Page:
    """A web page, with what a crawler needs to know about it."""

    document: Document
    links: list[str]
    base: str | None
    canonical: str | None
    robots: set[str]
    needs_javascript: bool


def read_page(data: bytes, location: str, charset: str | None) -> Page:
    tree = LexborHTMLParser(data.decode(charset, "replace") if charset else data, encoding=True)

    def values(selector: str, name: str) -> list[str]:
        return [node.attributes.get(name) or "" for node in tree.css(selector)]

    links = values("a[href]:not([rel~=nofollow i])", "href") + values("frame[src],iframe[src]", "src")
    base = next(iter(values("base[href]", "href")), None)
    canonical = next(iter(values("link[rel~=canonical i]", "href")), None)
    robots = set(" ".join(values("meta[name=robots i]", "content")).lower().replace(",", " ").split())
    scripts = tree.css_first("script") is not None
    title = " ".join(node.text().split()) if (node := tree.css_first("title")) else ""
    tree.strip_tags(["script", "style", "nav", "footer", "noscript"])
    for node in tree.css("p,div,li,tr,td,th,dt,dd,pre,br,h1,h2,h3,h4,h5,h6"):
        node.insert_before("\x1b")
        node.insert_after("\x1b")
    blocks = (" ".join(block.split()) for block in (tree.body.text() if tree.body else "").split("\x1b"))
    text = "\n\n".join(filter(None, blocks))
    document = Document(location, title, text, numbering=None)
    return Page(document, links, base, canonical, robots, scripts and not text)
