"""Measures the bilinear layer beside its formulas, prints the tables of docs/bilinear.md, and draws its plot.

Everything is seeded and nothing is timed. It exits with 1 if a measurement strays from its formula.
"""

import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from peafly.bilinear import Layer, both, chosen_layer, cosine_tail, interference, one_of, random_layer

PLOT = Path(__file__).parent.parent / "docs" / "bilinear.png"
ACTIVE, WIDTH, FEATURES, TRIALS = 5, 1000, 200, 2000
LOADS = (2, 3, 5, 8, 12, 20)
WIDTHS = (125, 250, 500, 1000, 2000, 4000, 8000)
SAMPLED_COSINES = (0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14)
FAR_COSINES = (0.3, 0.5)
SAMPLED_PAIRS = 5000
EXPONENTS = (0, 0.5, 1, 1.5, 2)
CHOSEN_WIDTH, COUNTED_INPUTS = 256, 20_000
ERROR_TOLERANCE, TAIL_TOLERANCE, ACCURACY_TOLERANCE = 0.1, 0.3, 0.06

random = np.random.default_rng(0)


def root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def inputs_with(active: int, features: int, count: int) -> np.ndarray:
    return random.permuted(np.tile(np.arange(features) < active, (count, 1)), axis=1)


def measure_interference(active: int, width: int) -> dict[str, float]:
    """What is read for features that are not active."""
    layer = random_layer(2 * FEATURES, width)
    outputs = layer(np.pad(inputs_with(active, FEATURES, FEATURES), ((0, 0), (0, FEATURES))))
    idle = np.arange(FEATURES, 2 * FEATURES)
    return {
        "feature": root_mean_square(layer.read(outputs, np.column_stack((idle, idle)))),
        "feature, formula": interference(active, width),
        "AND": root_mean_square(layer.read(outputs, idle.reshape(-1, 2))),
        "AND, formula": interference(active, width, both),
    }


def measure_accuracy(active: int, width: int) -> dict[str, float]:
    """The share of read-outs on the right side of 1/2, with each row of the truth table equally often."""
    layer = random_layer(FEATURES, width)
    inputs, pairs = np.zeros((TRIALS, FEATURES)), np.empty((TRIALS, 2), int)
    for trial in range(TRIALS):
        order = random.permutation(FEATURES)
        a, b = divmod(trial % 4, 2)
        pairs[trial] = order[:2]
        inputs[trial, order[:2]] = a, b
        inputs[trial, order[2 : 2 + active - a - b]] = 1
    outputs, row = layer(inputs), {}
    for name, gate in (("AND", both), ("XOR", one_of)):
        read = np.array([layer.read(output, pair, gate) for output, pair in zip(outputs, pairs, strict=True)])
        row[name] = float(np.mean((read > 0.5) == gate(*np.take_along_axis(inputs, pairs, 1).T)))
        row[f"{name}, formula"] = 1 - math.erfc(0.5 / interference(active, width, gate) / math.sqrt(2)) / 2
    return row


def measure_tail() -> dict[float, dict[str, float]]:
    """Among the vectors of pairs that have no feature in common."""
    pairs = np.arange(2 * SAMPLED_PAIRS).reshape(-1, 2)
    vectors = random_layer(pairs.size, WIDTH).pair_vectors(pairs)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = np.abs(vectors @ vectors.T)[np.triu_indices(SAMPLED_PAIRS, 1)]
    return {
        cosine: {"chance": float(np.mean(cosines >= cosine)), "chance, formula": cosine_tail(WIDTH, cosine)}
        for cosine in SAMPLED_COSINES
    }


def measure_choice(exponent: float) -> dict[str, float]:
    """The feature of rank r is active with a chance in proportion to r^-exponent, capped at 1/2."""
    shape = np.arange(1.0, FEATURES + 1) ** -exponent
    chances = shape * ACTIVE / shape.sum()
    while chances.max() > 0.5 or chances.sum() < ACTIVE - 0.01:
        chances = np.minimum(chances * ACTIVE / chances.sum(), 0.5)
    counted, fresh = ((random.random((n, FEATURES)) < chances).astype(float) for n in (COUNTED_INPUTS, TRIALS))
    pairs = random.choice(FEATURES, (FEATURES * 5, 2), p=chances / chances.sum())

    def error(layer: Layer) -> float:
        return root_mean_square(layer.read(layer(fresh), pairs) - fresh[:, pairs].prod(2))

    return {
        "random": error(random_layer(FEATURES, CHOSEN_WIDTH)),
        "chosen": error(chosen_layer(counted.T @ counted, CHOSEN_WIDTH)),
    }


def report(axes, title: str, labels: tuple[str, str], rows: dict, tolerance: float = 0) -> bool:
    """Prints and draws one table. Returns whether it keeps to its formulas, within a share of them."""
    names = list(next(iter(rows.values())))
    print(f"\n{title}\n\n| {labels[0]} | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")
    for key, row in rows.items():
        print(f"| {key} | {' | '.join(f'{value:.3g}' for value in row.values())} |")
    agrees = True
    for name in (name for name in names if "formula" not in name):
        values = [row[name] for row in rows.values()]
        (dots,) = axes.plot(list(rows), values, "o" if tolerance else "o:", label=name)
        if tolerance:
            formula = [row[f"{name}, formula"] for row in rows.values()]
            axes.plot(list(rows), formula, color=dots.get_color())
            agrees &= np.allclose(values, formula, rtol=tolerance, atol=0)
    axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    axes.legend()
    return agrees


def main() -> int:
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    figure.suptitle("The bilinear layer: dots are measured, solid lines are formulas")
    panels = figure.subplots(2, 3).T.flat
    by_load, by_width, error = "active features ℓ", "width d", "RMS error"
    agreements = []
    for measure, title, label, tolerance in (
        (measure_interference, "Interference", error, ERROR_TOLERANCE),
        (measure_accuracy, "Read-out accuracy", "share right", ACCURACY_TOLERANCE),
    ):
        rows = {active: measure(active, WIDTH) for active in LOADS}
        agreements.append(report(next(panels), f"{title}, d = {WIDTH}", (by_load, label), rows, tolerance))
        rows, axes = {width: measure(ACTIVE, width) for width in WIDTHS}, next(panels)
        agreements.append(report(axes, f"{title}, ℓ = {ACTIVE}", (by_width, label), rows, tolerance))
        axes.set(xscale="log", yscale="log" if label == error else "linear")
        axes.set_xticks(WIDTHS, map(str, WIDTHS))
        axes.set_xticks([], minor=True)
    axes = next(panels)
    axes.set_yscale("log")
    title = f"Cosine of two pair vectors, d = {WIDTH}"
    agreements.append(report(axes, title, ("δ", "chance of |cos| ≥ δ"), measure_tail(), TAIL_TOLERANCE))
    for cosine in FAR_COSINES:
        print(f"| {cosine} | | {cosine_tail(WIDTH, cosine):.2g} |")
    rows, axes = {exponent: measure_choice(exponent) for exponent in EXPONENTS}, next(panels)
    report(axes, f"Chosen vectors, ℓ ≈ {ACTIVE}, d = {CHOSEN_WIDTH}", ("power-law exponent", error), rows)
    axes.set_ylim(bottom=0)
    agreements.append(all(row["chosen"] < row["random"] for exponent, row in rows.items() if exponent >= 1))
    figure.savefig(PLOT, dpi=80)
    print("\nAll measurements agree." if all(agreements) else "\nA measurement strays from what is expected.")
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
