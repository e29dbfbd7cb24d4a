"""The text of a page's body, without the furniture around its content.

It removes what is known to be furniture and keeps the rest: choosing the best block instead would be
tidier, but loses content whenever the choice is wrong.
"""

import re
from functools import lru_cache
from itertools import repeat

from selectolax.lexbor import LexborHTMLParser, LexborNode


def _tag_ids(tags: str) -> frozenset[int]:
    parser = LexborHTMLParser("")
    return frozenset(parser.create_node(tag).tag_id for tag in tags.split())


_UNSEEN = _tag_ids("script style title select datalist iframe noembed noframes rt rp")
_FURNITURE = _tag_ids("nav noscript")
_FRAMING = _tag_ids("header footer aside dialog")
_CONTAINERS = _tag_ids("div ul section table") | _FRAMING
_MAIN = _tag_ids("main")
_BLOCKS = _CONTAINERS | _FURNITURE | _MAIN | _tag_ids(
    "address article blockquote caption center details dl fieldset figcaption figure form "
    "h1 h2 h3 h4 h5 h6 hr legend menu ol p summary"
)  # fmt: skip
_PREFORMATTED = _tag_ids("pre")
# What follows one of these is another of its kind, or the end of a block: it needs no mark after it.
_ITEMS = _tag_ids("li dt dd tr")
_CELLS = _tag_ids("td th button label textarea")
_LINE_BREAKS = _tag_ids("br")

# Marks that survive the collapsing of white space. The parser lets no NUL into the text.
_BLOCK_END, _LINE_END, _SPACE = "\0", "\x01", "\x02"
# Sphinx ends each heading with a pilcrow that links to it.
_BLOCK_EDGES = " ¶" + _LINE_END
_MARK_BEFORE = {
    **dict.fromkeys(_BLOCKS | _ITEMS | _PREFORMATTED, _BLOCK_END.encode()),
    **dict.fromkeys(_CELLS, b" "),
    **dict.fromkeys(_LINE_BREAKS, _LINE_END.encode()),
}
_SUSPECTS = _UNSEEN | _FURNITURE | _CONTAINERS | _MAIN
_NOTABLE = _SUSPECTS | frozenset(_MARK_BEFORE)
_OTHER_SPACES = "\n\t\r\f\xa0"
_SPACES = re.compile("  +")

_FURNITURE_ROLES = {"navigation", "search", "menu", "menubar", "toolbar"}
_FURNITURE_NAMES = re.compile(r"(?:^| )(?:navheader|navfooter|menu-bar|docnav|mobile-nav)(?: |$)")
_FOOTER_NAMES = re.compile(r"(?:^| )(?:(?:site|page|main|global)[-_]?)?footer(?: |$)")
_MENU_NAMES = re.compile(r"(?:\b|_)(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|pagination)(?:\b|_)")
_COOKIE_NAMES = re.compile(r"cookie|consent|gdpr|onetrust")
_BANNER_NAMES = re.compile(r"banner|notice|bar\b|popup|dialog|modal|cookie.?(?:consent|law)|onetrust")
_CONSENT = re.compile(r"(?i)\b(?:a[ck]?[cz]e[pt]t|agree|allow|got it|ok\b|reject|decline|understand)")
_ANY_NAME = re.compile(
    "|".join(names.pattern for names in (_FURNITURE_NAMES, _FOOTER_NAMES, _MENU_NAMES, _COOKIE_NAMES))
)
_PROSE = "h1, p, pre, table, blockquote, article"
# Furniture with more prose than this is content under the wrong name, or inside an unclosed tag.
_MAX_FURNITURE_PROSE_CHARS = 1000
_MAX_LABEL_CHARS = 200
_MENU_LINK_SHARE = 0.6
_NAMES_REMEMBERED = 4096


def main_text(body: LexborNode) -> str:
    """The content of `body`, with a blank line between blocks. It changes the tree."""
    nodes = [node for node in body.traverse() if node.tag_id in _NOTABLE]
    _remove_furniture([node for node in nodes if node.tag_id in _SUSPECTS])
    preformatted = []
    for node in nodes:
        if (tag := node.tag_id) in _UNSEEN:
            continue
        node.insert_before(_MARK_BEFORE[tag])
        if tag in _BLOCKS:
            node.insert_after(b"\0")
        elif tag in _PREFORMATTED:
            preformatted.append(node)
    for node in reversed(preformatted):
        lines = node.text().strip("\n").rstrip().replace("\t", " ")
        if "line-numbers" in (node.attrs.get("class") or "") and "".join(lines.split()).isdigit():
            lines = ""
        node.replace_with(lines.replace("\n", _LINE_END).replace(" ", _SPACE) + _BLOCK_END)
    text = body.text().replace("\xad", "")
    for space in _OTHER_SPACES:
        text = text.replace(space, " ")
    # Chained maps keep the work on each block out of the interpreter.
    blocks = filter(None, map(str.strip, text.split(_BLOCK_END), repeat(_BLOCK_EDGES)))
    text = _SPACES.sub(" ", "\n\n".join(blocks))
    if _LINE_END in text:
        text = text.replace(_LINE_END + " ", _LINE_END).replace(_LINE_END, "\n")
    return text.replace(_SPACE, " ")


def _remove_furniture(suspects: list[LexborNode]) -> None:
    mains = []
    for node in suspects:
        tag = node.tag_id
        if tag in _UNSEEN:
            node.decompose(recursive=False)
            continue
        attributes = node.attributes
        role = attributes.get("role")
        if tag in _MAIN or role == "main":
            mains.append(node)
        elif tag in _FURNITURE or role in _FURNITURE_ROLES:
            _remove(node)
        else:
            names = _telling(attributes.get("class")) + _telling(attributes.get("id"))
            if (names or role or tag in _FRAMING) and _is_furniture(node, names, role):
                _remove(node)
    if len(mains) == 1 and _has_text(mains[0]):
        _remove_labels_around(mains[0])


def _has_text(node: LexborNode) -> bool:
    return any(inner.is_text_node for inner in node.traverse(include_text=True, skip_empty=True))


@lru_cache(_NAMES_REMEMBERED)
def _telling(names: str | None) -> str:
    """A class or id in lower case if it hints at furniture, else nothing."""
    return names.lower() + " " if names and _ANY_NAME.search(names.lower()) else ""


def _is_furniture(node: LexborNode, names: str, role: str | None) -> bool:
    if _FURNITURE_NAMES.search(names):
        return True
    if node.tag == "footer" or role == "contentinfo" or _FOOTER_NAMES.search(names):
        # The footer of an article or a quotation holds its notes and its author.
        return not _is_inside(node, ("article", "blockquote", "figure"))
    if _COOKIE_NAMES.search(names):
        # Pages about cookies have sections with such names too, but those ask for no consent.
        if any(_CONSENT.search(button.text()) for button in node.css("button, [role=button], a[href='#']")):
            return True
        return _BANNER_NAMES.search(names) is not None and not _is_inside(node, ("main", "article"))
    if not (_MENU_NAMES.search(names) or role == "banner" or node.tag in ("header", "aside")):
        return False
    # A restaurant has a "menu", and a book has a "sidebar": only their links give navigation away.
    has_title = any(not heading.css_first("a[href]") for heading in node.css("h1:not(a *)"))
    return not has_title and _is_mostly_links(node) and not _is_inside(node, ("article",))


def _is_inside(node: LexborNode, tags: tuple[str, ...]) -> bool:
    ancestor = node.parent
    while ancestor is not None and ancestor.tag not in tags:
        ancestor = ancestor.parent
    return ancestor is not None


def _is_mostly_links(node: LexborNode) -> bool:
    linked = sum(len(link.text(strip=True)) for link in node.css("a[href]"))
    return linked > _MENU_LINK_SHARE * len(node.text(strip=True))


def _remove(node: LexborNode) -> None:
    """Remove furniture, unless the content has ended up inside it."""
    prose = 0
    for inner in node.css("main, [role=main], article, p, pre"):
        prose += len(inner.text()) if inner.tag in ("p", "pre") else _MAX_FURNITURE_PROSE_CHARS + 1
        if prose > _MAX_FURNITURE_PROSE_CHARS:
            return
    node.replace_with(_BLOCK_END)


def _remove_labels_around(main: LexborNode) -> None:
    """Outside of what a page calls its main content, keep only prose: a heading, a summary, comments."""
    node = main
    while node.tag != "body" and (parent := node.parent) is not None:
        for sibling in list(parent.iter()):
            if sibling.mem_id == node.mem_id or not sibling.is_element_node or sibling.css_first(_PROSE):
                continue
            if len(sibling.text(strip=True)) < _MAX_LABEL_CHARS or _is_mostly_links(sibling):
                sibling.decompose(recursive=False)
        node = parent
