"""What the screen says about itself: key hints, examples and the help page."""

from rich.text import Text

from peafly.display.hits import QUIET
from peafly.tui.fitting import wrap
from peafly.tui.hit_list import ACCENT, GAP

QUERIES = {
    "why is vacuum slow": "any of the words, or their meaning",
    '"write ahead log"': "a phrase",
    "+postgres -mysql": "must have, must not have",
    "(cat OR dog) AND food": "also NOT and XOR, in capitals",
    '~"car repair" NOT ~tyre': "logic on meanings",
    "ext:pdf path:taxes": "also site: title: from: to:",
    "after:2024-03": "also before:",
}
KEYS = {
    "↑ ↓  Ctrl-P N K J": "choose a hit; PageUp and PageDown go faster",
    "Tab  Shift-Tab": "next and previous match in the preview",
    "Shift-↑ ↓": "scroll the preview; Shift-PageUp and PageDown go faster",
    "Ctrl-/": "hide or show the preview",
    "Ctrl-S": "more like this",
    "Ctrl-T": "change mode: hybrid, words, fly",
    "Ctrl-O": "copy the location",
    "Ctrl-R  Alt-P N": "earlier and later queries",
    "Ctrl-L": "search again",
    "F1": "this help",
    "Esc  Ctrl-C": "leave",
}
HINTS = {"Tab": "next match", "^S": "similar", "^T": "mode", "^O": "copy", "^R": "history", "Esc": "leave"}
MIN_COLUMNS_FOR_MEANINGS = 24


def hints(width: int, accept_verb: str) -> Text:
    """As many hints as fit, and always the one for help."""
    line, last = Text(), _hint("F1", "help")
    for key, action in ({"Enter": accept_verb} | HINTS).items():
        hint = _hint(key, action)
        if len(line) + len(hint) + len(last) > width:
            break
        line.append(hint)
    return line.append(last)


def help_page(width: int, accept_verb: str) -> list[Text]:
    keys = {"Enter": f"{accept_verb} the hit"} | KEYS
    return [
        Text("Keys", "bold"),
        *table(keys, width),
        Text(),
        Text("Queries", "bold"),
        *table(QUERIES, width),
    ]


def table(meanings: dict[str, str], width: int) -> list[Text]:
    """Two columns, or on a narrow terminal each meaning below its term."""
    column = max(map(len, meanings)) + len(GAP)
    narrow = width - column < MIN_COLUMNS_FOR_MEANINGS
    indent = len(GAP) if narrow else column
    lines = []
    for term, meaning in meanings.items():
        if narrow:
            lines.append(Text.assemble((term, ACCENT)))
        for number, part in enumerate(wrap(Text(meaning), width - indent)):
            lines.append(Text.assemble((("" if narrow or number else term).ljust(indent), ACCENT), part))
    return lines


def _hint(key: str, action: str) -> Text:
    return Text.assemble(GAP, (key, "bold"), (f" {action}", QUIET))
