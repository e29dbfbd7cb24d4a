"""Rewrites the derived tables of docs/scale.md from the measured table on that page.

python scripts/derive_scale.py
"""

import re
from pathlib import Path

from peafly.display.phrases import size

PAGE = Path(__file__).parent.parent / "docs" / "scale.md"
PASSAGES = {"1 million": 10**6, "100 million": 10**8, "10 billion": 10**10}
ARCHIVE_PDFS = 10**6
SECONDS_IN = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 0.001}
MEASURED_ROW = re.compile(r"^\| `(\w+)` \| ([\d,.]+)", re.MULTILINE)
DERIVED_TABLE = re.compile(r"^\| Derived.*?\n\n", re.MULTILINE | re.DOTALL)


def duration(seconds: float) -> str:
    unit = next((unit for unit, worth in SECONDS_IN.items() if seconds >= worth), "ms")
    return f"{float(f'{seconds / SECONDS_IN[unit]:.2g}'):g} {unit}"


def table(*rows: list[str]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]) + "\n"


def by_passages(m: dict[str, float]) -> str:
    per_passage = [
        ("Text", "N × text", size, m["text"]),
        ("Disk", "N × disk", size, m["disk"]),
        ("Memory for queries at full speed", "N × hot", size, m["hot"]),
        ("Crawl of HTML, one core", "N / n × crawl", duration, m["crawl"] / m["n"]),
        ("Crawl of PDFs, one core", "N / p × (workers + caller)", duration, (m["workers"] + m["caller"]) / m["p"]),
        ("Crawl of PDFs, largest useful cluster", "N / p × caller", duration, m["caller"] / m["p"]),
        ("Hybrid query, one thread", "N / n × query", duration, m["query"] / m["n"] / 1000),
        ("Opening, once for each process", "N / n × open", duration, m["open"] / m["n"] / 1000),
    ]
    rows = [[name, rule, *(show(n * each) for n in PASSAGES.values())] for name, rule, show, each in per_passage]
    return table(["Derived for N passages", "Rule", *PASSAGES], *rows)


def by_workers(m: dict[str, float]) -> str:
    archive = ARCHIVE_PDFS / m["pdfs"]
    alone = m["workers"] + m["caller"]
    return table(
        ["Derived", "Rule", "Result"],
        ["The caller's share of the work", "caller / (workers + caller)", f"{m['caller'] / alone:.1%}"],
        ["Workers that one caller keeps busy", "workers / caller", f"{m['workers'] / m['caller']:.0f}"],
        ["Workers that one scheduler keeps busy", "workers / scheduler", f"{m['workers'] / m['scheduler']:.0f}"],
        ["A million PDFs on one core", "10⁶ / pdfs × (workers + caller)", duration(archive * alone)],
        ["The same with as many workers as the caller can use", "10⁶ / pdfs × caller", duration(archive * m["caller"])],
    )


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    measured = {name: float(value.replace(",", "")) for name, value in MEASURED_ROW.findall(page)}
    tables = iter([by_passages(measured), by_workers(measured)])
    PAGE.write_text(DERIVED_TABLE.sub(lambda _: next(tables), page), encoding="utf-8")
