"""Commands whose arguments are a query, where `--force` and `-never` are words and not options."""

import re
from typing import Any

from typer.core import TyperCommand, TyperOption

from peafly.cli.output import say

GLUED_NUMBER = re.compile(r"(-[a-z])(\d+)")
# How alike, from 0 to 1, a word must be to an option to be called a slip of it.
SLIP_LIKENESS = 0.8

Given = list[tuple[str, str | None]]


class QueryCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parameters = self.get_params(ctx)
        options = {name: p for p in parameters if isinstance(p, TyperOption) for name in p.opts}
        given, words = _separate(args, options)
        if ctx.resilient_parsing:
            return super().parse_args(ctx, _spell(given))
        if "--" not in args:
            _point_out_slips(words, options)
        try:
            ctx.params = {options[name].name: _convert(options[name], value) for name, value in given}
        except ValueError:
            super().parse_args(ctx, _spell(given))
        ctx.params["words"] = words
        return []


def _separate(arguments: list[str], options: dict[str, TyperOption]) -> tuple[Given, list[str]]:
    """Tell our own options, with their values, from the words of the query."""
    given: Given = []
    words: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        glued = GLUED_NUMBER.fullmatch(argument)
        name, _, value = (f"{glued[1]}={glued[2]}" if glued else argument).partition("=")
        if argument == "--":
            words.extend(remaining)
        elif argument in options:
            given.append((name, None if options[name].is_flag else next(remaining, None)))
        elif name in options and not options[name].is_flag:
            given.append((name, value))
        else:
            words.append(argument)
    return given, words


def _convert(option: TyperOption, text: str | None) -> object:
    """Convert a well-formed value as typer would, without its 90 ms import of pydantic.

    Raises ValueError for whatever typer should explain or act on.
    """
    if option.is_flag and not option.is_eager:
        return True
    if text is None:
        raise ValueError(text)
    if option.default is None:
        return text
    kind: Any = type(option.default)
    value = kind(text)
    if option.min is not None and value < option.min:
        raise ValueError(text)
    return value


def _spell(given: Given) -> list[str]:
    return [part for option in given for part in option if part is not None]


def _point_out_slips(words: list[str], options: dict[str, TyperOption]) -> None:
    for word in words:
        if word.startswith("--"):
            from difflib import get_close_matches

            for option in get_close_matches(word, options, n=1, cutoff=SLIP_LIKENESS):
                say(f"Searching for {word} as a word. Did you mean the option {option}?")
