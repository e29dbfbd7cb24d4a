"""Captures the real screen as an SVG picture. The README's shows the Python, PostgreSQL and Git manuals:

python scripts/capture_screen.py INDEX docs/screen.svg
"""

import argparse
import os
import sys
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

import pyte
from pseudo_terminal import Terminal

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, BASELINE, MARGIN = 8.4, 18, 14, 14, 12
FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
# pyte's names for the terminal's colours.
COLOURS = ("background", "default", "black", "red", "green", "brown", "blue", "magenta", "cyan")
THEMES = {
    "dark": "#1c1f24 #d7dae0 #1c1f24 #f0747c #98c379 #e5c07b #61afef #c678dd #56b6c2",
    "light": "#ffffff #24292f #000000 #cd3131 #107c10 #e5d54c #0451a5 #a626a4 #0e7490",
}
DIM_OPACITY = 0.6
SETTLED_SECONDS = 0.5
# pyte does not know the code for dim text, so it is kept as blinking, which peafly never uses.
pyte.graphics.TEXT[2] = "+blink"


def draw(screen: pyte.Screen, theme: str) -> str:
    palette = dict(zip(COLOURS, THEMES[theme].split(), strict=True))
    width, height = screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN
    shapes = [f'<rect width="100%" height="100%" rx="8" fill="{palette["background"]}"/>']
    for y in range(screen.lines):
        cells = [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        for look, run in groupby(cells, lambda cell: cell[1]._replace(data="")):
            columns, characters = zip(*run, strict=True)
            shapes += _draw_run(columns[0], y, [character.data for character in characters], look, palette)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" width="{width:.0f}" '
        f'font-family="{FONTS}" font-size="{FONT_SIZE}">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _draw_run(x: int, y: int, cells: list[str], look: pyte.screens.Char, palette: dict[str, str]) -> list[str]:
    ink, paper = palette[look.fg], palette["background" if look.bg == "default" else look.bg]
    if look.reverse:
        ink, paper = paper, ink
    left, top, width = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT, len(cells) * CELL_WIDTH
    shapes = []
    if paper != palette["background"]:
        shapes.append(f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{CELL_HEIGHT}" fill="{paper}"/>')
    inked = [number for number, cell in enumerate(cells) if cell != " "]
    if inked:
        # Some renderers drop the spaces at either end.
        cells, left = cells[inked[0] : inked[-1] + 1], left + inked[0] * CELL_WIDTH
        effects = ' font-weight="bold"' * look.bold + ' font-style="italic"' * look.italics
        effects += f' opacity="{DIM_OPACITY}"' * look.blink
        place = f'x="{left:.1f}" y="{top + BASELINE}" textLength="{len(cells) * CELL_WIDTH:.1f}"'
        text = escape("".join(cells)).replace(" ", "\N{NO-BREAK SPACE}")
        shapes.append(f'<text {place} fill="{ink}"{effects}>{text}</text>')
    return shapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--query", default="reclaim disk space from deleted rows")
    parser.add_argument("--size", default="120x28")
    parser.add_argument("--theme", choices=THEMES, default="dark")
    options = parser.parse_args()
    columns, rows = map(int, options.size.split("x"))
    command = [sys.executable, "-m", "peafly", "--index", options.index]
    with Terminal(command, os.environ, columns, rows) as terminal:
        terminal.wait_for("Type to search")
        for key in options.query:
            terminal.send(key)
        while data := terminal.read(SETTLED_SECONDS):
            terminal.show(data)
        terminal.wait_until(lambda: "searching" not in terminal.lines[1])
        options.picture.write_text(draw(terminal.screen, options.theme), encoding="utf-8")


if __name__ == "__main__":
    main()
