"""Writes docs/commands.md from the commands themselves.

python scripts/write_command_reference.py
"""

import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from typer.core import TyperArgument

from peafly.cli.app import whole_command

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
OPENING = """\
# Commands

<!-- Written by scripts/write_command_reference.py: change the commands or that script, and run it. -->

Data goes to stdout, and progress and messages to stderr. `NO_COLOR` turns colour off.

| Exit status | Meaning |
|---|---|
| 0 | Done, or found. Also a crawl that skipped files, and a reader that closed the pipe. |
| 1 | Nothing found. For `check`, damage found; for `why` and `forget`, not indexed. |
| 2 | An error, explained in a sentence. |
| 130 | Interrupted. |

`search` and `tui` take any argument that is not one of their own options as a word of the query.
On a terminal, hits that show identical passages are folded into one entry. Piped output never folds.
[Integrations](integrations.md) describes `--plain` and `--json`.
"""


def reference() -> str:
    return "\n".join([OPENING, *_sections("peafly", whole_command())])


def _sections(name: str, command: Any) -> Iterator[str]:
    arguments = [_spell(parameter) for parameter in command.params if isinstance(parameter, TyperArgument)]
    examples_fenced = re.sub(r"\x08\n(.*?)\n\n", r"```sh\n\1\n```\n\n", command.help, flags=re.DOTALL)
    yield f"## `{' '.join([name, *arguments])}`\n\n{examples_fenced}\n"
    if command.params:
        rows = [f"| `{_spell(parameter)}` | {_explain(parameter)} |" for parameter in command.params]
        escaped = [re.sub(r"(?<=\S)\|(?=\S)", r"\\|", row) for row in rows]
        yield "\n".join(["| | |", "|---|---|", *escaped, ""])
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _sections(f"{name} {child_name}", child)


def _spell(parameter: Any) -> str:
    if isinstance(parameter, TyperArgument):
        name = f"{parameter.metavar}" if parameter.required else f"[{parameter.metavar}]"
        return name + "..." * (parameter.nargs < 0)
    choices = type(parameter.default) if isinstance(parameter.default, Enum) else ()
    value = parameter.metavar or "|".join(choice.value for choice in choices)
    return f"{', '.join(parameter.opts + parameter.secondary_opts)} {value}".strip()


def _explain(parameter: Any) -> str:
    return parameter.help + (f" Default: {parameter.default}." if parameter.default else "")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
