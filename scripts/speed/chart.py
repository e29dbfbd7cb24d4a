"""The chart in docs/performance.md: how many times as fast as its peer peafly is at each kind of work."""

from pathlib import Path

from speed.timing import Comparison

FASTER, SLOWER, INK = "#2a7f62", "#c0563b", "#222222"
WIDTH_INCHES, INCHES_PER_BAR, MARGIN_INCHES = 13, 0.32, 1.2


def draw(comparisons: list[Comparison], file: Path) -> None:
    """Bars start at 1 on a logarithmic axis, so that half as fast is as long as twice as fast."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    shown = [one for one in comparisons if one.at_least]
    figure = Figure((WIDTH_INCHES, MARGIN_INCHES + INCHES_PER_BAR * len(shown)), layout="constrained")
    axes, places = figure.subplots(), range(len(shown))
    colours = [FASTER if one.ratio >= 1 else SLOWER for one in shown]
    axes.barh(places, [one.ratio - 1 for one in shown], left=1, height=0.65, color=colours)
    lowest, highest = ([pick(one.ratios) for one in shown] for pick in (min, max))
    axes.hlines(places, lowest, highest, color=INK, linewidth=1, label="slowest to fastest round")
    axes.scatter([one.at_least for one in shown], places, 22, "white", "D", edgecolors=INK, zorder=3, label="target")
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set_xscale("log")
    axes.use_sticky_edges = False
    axes.xaxis.set_major_locator(LogLocator(2))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.minorticks_off()
    axes.set_xlabel("peafly's speed over the peer's")
    axes.set_yticks(places, [one.work for one in shown])
    axes.secondary_yaxis("right").set_yticks(places, [f"{one.ratio:.2f}× {one.peer}" for one in shown])
    axes.set_ylim(len(shown) - 0.5, -0.5)
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    figure.savefig(file, dpi=130)
