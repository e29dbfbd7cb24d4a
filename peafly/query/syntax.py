"""Parses the query language. Whatever is not clearly syntax is words, so no string is an error."""

import re
import string
from typing import Literal, NamedTuple, TypeAlias

FILTERS = ("path", "site", "ext", "title", "after", "before", "from", "to")
DEEPEST = 32
# Loosest first. `a NOT b` is `a AND NOT b`.
PRECEDENCE = (("OR",), ("XOR",), ("AND", "NOT"))
OPERATORS = frozenset(name for level in PRECEDENCE for name in level)


class Text(NamedTuple):
    """A word is optional where it stands alone; any other text, or a word among operators, is required."""

    kind: Literal["word", "must", "phrase", "prefix", "meaning"]
    text: str


class Filter(NamedTuple):
    name: str
    value: str


class Not(NamedTuple):
    operand: "Node"


class Operation(NamedTuple):
    """SIDE_BY_SIDE has its operands merely written one after the other."""

    operator: Literal["AND", "OR", "XOR", "SIDE_BY_SIDE", "TOO_DEEP"]
    operands: tuple["Node", ...]


Node: TypeAlias = Text | Filter | Not | Operation
Token: TypeAlias = Node | str
"""A string is an operator or a parenthesis, perhaps with its sign."""

_CHUNK = re.compile(
    rf"""(?P<opening>(?:[-+]?\()*+)
    (?: (?P<sign>[-+]?) (?P<lead>~|(?:{"|".join(FILTERS)}):)? ["“„] (?P<quoted>[^"“”]*+) ["”“] (?P<closing>\)*+)
      | (?P<bare>\S*+) )""",
    re.VERBOSE,
)
_MAYBE_SYNTAX = re.compile(r"""["“„*~:(]|(?<!\S)[-+]|AND|OR|NOT""")
_FILTER = re.compile(rf"({'|'.join(FILTERS)}):([^:].*)")
_OPENING = re.compile(r"[-+]?\(")
_BETWEEN_TOKENS = re.compile(r"[\s()]")
_LETTERS_TO_EXCLUDE = 3


def side_by_side(*operands: Node) -> Operation:
    return Operation("SIDE_BY_SIDE", operands)


def parse(query: str, literal: bool = False) -> Operation:
    if literal or not _MAYBE_SYNTAX.search(query):
        return side_by_side(Text("word", query))
    tokens = _keep_operators(_keep_balanced(_tokenise(query)), query)
    depth = 0
    for token in tokens:
        if isinstance(token, str):
            depth += token.endswith("(") - (token == ")")
            if depth > DEEPEST:
                return Operation("TOO_DEEP", ())
    tree = _sequence(tokens[::-1])
    # With nothing to exclude from, -word is an option that someone pasted.
    if all(isinstance(node, Not) and isinstance(node.operand, Text) for node in tree.operands):
        return side_by_side(Text("word", query))
    return tree


def _has_word(text: str) -> bool:
    return text[:1].isalnum() or any(map(str.isalnum, text))


def _tokenise(query: str) -> list[Token]:
    tokens: list[Token] = []
    for chunk in _CHUNK.finditer(query):
        tokens += _OPENING.findall(chunk["opening"])
        if chunk["bare"] is None:
            lead, text, closing = chunk["lead"], chunk["quoted"], len(chunk["closing"])
            node = Filter(lead[:-1], text) if lead and lead != "~" else Text("meaning" if lead else "phrase", text)
            if _has_word(text) or (text and isinstance(node, Filter)):
                tokens.append(Not(node) if chunk["sign"] == "-" else node)
        else:
            text = chunk["bare"]
            closing = max(min(len(text) - len(text.rstrip(")")), text.count(")") - text.count("(")), 0)
            text = text[: len(text) - closing]
            if _has_word(text) or _FILTER.fullmatch(text):
                tokens.append(text if text in OPERATORS else _signed(text))
        tokens += ")" * closing
    return tokens


def _signed(text: str) -> Node:
    sign, rest = text[0], text[1:]
    if sign in "+-":
        node = _unsigned(rest)
        is_word = isinstance(node, Text) and node.kind == "word"
        if not is_word or rest[0].isalnum() or rest[0] == "_":
            required = Text("must", rest) if is_word else node
            if sign == "+":
                return required
            letters = sum(character.isalpha() or not character.isascii() for character in rest)
            if not is_word or (letters >= _LETTERS_TO_EXCLUDE and not rest[0].isdigit()):
                return Not(required)
        return Text("word", text)
    return _unsigned(text)


def _unsigned(text: str) -> Node:
    if match := _FILTER.fullmatch(text):
        return Filter(match[1], match[2])
    if text[0] == "~" and text[1:2].isalpha():
        return Text("meaning", text[1:])
    is_name = text[0].isalnum() or text[0] == "_"
    if is_name and text[-1] == "*" and (text[-2] == "_" or text[-2] not in string.punctuation):
        return Text("prefix", text[:-1])
    return Text("word", text)


def _keep_balanced(tokens: list[Token]) -> list[Token]:
    """Drops parentheses that have no partner or nothing between them."""
    kept: list[Token] = []
    open_at: list[int] = []
    for token in tokens:
        if token == ")":
            if not open_at:
                continue
            if open_at.pop() == len(kept) - 1:
                kept.pop()
                continue
        elif isinstance(token, str) and token.endswith("("):
            open_at.append(len(kept))
        kept.append(token)
    unclosed = set(open_at)
    return [token for place, token in enumerate(kept) if place not in unclosed]


def _keep_operators(tokens: list[Token], query: str) -> list[Token]:
    """An operator is a word unless it has an operand on each side, in a query that is not all capitals."""
    is_shouting = " ".join(word for word in _BETWEEN_TOKENS.split(query) if word not in OPERATORS).isupper()

    def starts_operand(place: int) -> bool:
        return place < len(tokens) and tokens[place] != ")" and tokens[place] not in OPERATORS

    kept: list[Token] = []
    for place, token in enumerate(tokens):
        if token in OPERATORS:
            assert isinstance(token, str)
            previous = kept[-1] if kept else "("
            has_left = previous == ")" or not isinstance(previous, str)
            is_negation = token == "NOT" and previous in OPERATORS
            then_not = token != "NOT" and tokens[place + 1 : place + 2] == ["NOT"]
            if is_shouting or not (has_left or is_negation) or not starts_operand(place + 1 + then_not):
                token = Text("word", token)
        kept.append(token)
    return kept


def _sequence(tokens: list[Token]) -> Operation:
    """Takes from the end of `tokens`, up to a closing parenthesis."""
    operands: list[Node] = []
    while tokens and tokens[-1] != ")":
        node = _operation(tokens, 0)
        is_sequence = isinstance(node, Operation) and node.operator == "SIDE_BY_SIDE"
        operands += node.operands if isinstance(node, Operation) and is_sequence else [node]
    return side_by_side(*operands)


def _operation(tokens: list[Token], level: int) -> Node:
    if level == len(PRECEDENCE):
        return _operand(tokens)
    operands = [_operation(tokens, level + 1)]
    while tokens and tokens[-1] in PRECEDENCE[level]:
        is_negated = tokens.pop() == "NOT"
        operand = _operation(tokens, level + 1)
        operands.append(Not(operand) if is_negated else operand)
    return operands[0] if len(operands) == 1 else Operation(PRECEDENCE[level][0], tuple(operands))  # type: ignore[arg-type]


def _operand(tokens: list[Token]) -> Node:
    token = tokens.pop()
    if not isinstance(token, str):
        return token
    if token == "NOT":
        return Not(_operand(tokens))
    group = _sequence(tokens)
    tokens.pop()
    return group if token == "(" else Operation("AND", (group,)) if token == "+(" else Not(group)


def written(node: Node) -> str:
    """The node as one could type it."""
    if isinstance(node, Text):
        quoted = f'"{node.text}"'
        return {"phrase": quoted, "prefix": f"{node.text}*", "meaning": f"~{quoted}"}.get(node.kind, node.text)
    if isinstance(node, Filter):
        return f"{node.name}:{node.value}"
    if isinstance(node, Not):
        return f"-{written(node.operand)}"
    joint = " " if node.operator == "SIDE_BY_SIDE" else f" {node.operator} "
    return f"({joint.join(map(written, node.operands))})" if len(node.operands) > 1 else written(node.operands[0])


def leaves(node: Node, wanted: bool = True) -> list[tuple[Text | Filter, bool]]:
    """Each text and filter, and whether it counts for a document rather than against it."""
    if isinstance(node, Not):
        return leaves(node.operand, not wanted)
    if isinstance(node, Operation):
        return [leaf for operand in node.operands for leaf in leaves(operand, wanted)]
    return [(node, wanted)]


def has_meaning(node: Node) -> bool:
    return any(isinstance(leaf, Text) and leaf.kind == "meaning" for leaf, _ in leaves(node))


def exclusions(node: Node) -> list[str]:
    """What rules a document out. An unwanted meaning only ranks it lower."""
    if isinstance(node, Not):
        return [] if has_meaning(node) else [written(node.operand)]
    return [name for operand in node.operands for name in exclusions(operand)] if isinstance(node, Operation) else []
