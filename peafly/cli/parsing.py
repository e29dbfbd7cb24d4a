"""How a command reads its arguments."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

from typer.core import TyperCommand, TyperOption

from peafly.cli.output import say

GLUED_NUMBER = re.compile(r"(-[a-z])(\d+)")
# How alike, from 0 to 1, a word must be to an option to be called a slip of it.
SLIP_LIKENESS = 0.8


class QuickCommand(TyperCommand):
    """Converts well-formed values without pydantic, whose import by typer takes as long as a whole search."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            with suppress(ValueError):
                given, extra, _ = self.make_parser(ctx).parse_args(list(args))
                parameters = [p for p in self.get_params(ctx) if p.required or given.get(p.name) not in (None, ())]
                if not extra:
                    ctx.params = {p.name: _convert(p, given.get(p.name)) for p in parameters}
                    return []
        return super().parse_args(ctx, args)


class QueryCommand(QuickCommand):
    """Its arguments are a query, where `--force` and `-never` are words and not options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {name: p for p in self.get_params(ctx) if isinstance(p, TyperOption) for name in p.opts}
        own, words = _separate(args, options)
        rest = super().parse_args(ctx, own)
        if not ctx.resilient_parsing:
            ctx.params["words"] = words
            if "--" not in args:
                _point_out_slips(words, options)
        return rest


def _convert(parameter: Any, given: Any) -> object:
    """Raises ValueError for whatever typer should explain or act on."""
    if given in (None, ()) or parameter.is_eager:
        raise ValueError(given)
    if isinstance(given, list | tuple):
        return [_convert(parameter, one) for one in given]
    value = parameter.type_descriptor.item_type(given)
    if parameter.min is not None and not value >= parameter.min:
        raise ValueError(given)
    return value


def _separate(arguments: list[str], options: dict[str, TyperOption]) -> tuple[list[str], list[str]]:
    """Tell our own options, with their values, from the words of the query."""
    own: list[str] = []
    words: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        glued = GLUED_NUMBER.fullmatch(argument)
        name, _, value = (f"{glued[1]}={glued[2]}" if glued else argument).partition("=")
        if argument == "--":
            words += remaining
        elif argument in options:
            own += argument, *islice(remaining, not options[name].is_flag)
        elif name in options and not options[name].is_flag:
            own += name, value
        else:
            words.append(argument)
    return own, words


def _point_out_slips(words: list[str], options: dict[str, TyperOption]) -> None:
    for word in words:
        if word.startswith("--"):
            from difflib import get_close_matches

            for option in get_close_matches(word, options, n=1, cutoff=SLIP_LIKENESS):
                say(f"Searching for {word} as a word. Did you mean the option {option}?")
