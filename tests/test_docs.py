"""The manual's examples and links."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_python_examples_run(peafly):
    peafly.write("notes/soup.txt", "Chop the onions.")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL)
    assert len(examples) > 1
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=peafly.home, env=peafly.env, check=True)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*\bpytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")


def test_imports_point_the_way_that_the_architecture_says():
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## A segment")[0]
    order = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)))
    for place, name in enumerate(order):
        files = [*(ROOT / "peafly" / name).glob("*.py"), *(ROOT / "peafly").glob(f"{name}.py")]
        imported = {found for file in files for found in re.findall(r"from peafly\.(\w+)", file.read_text("utf-8"))}
        assert files and imported.isdisjoint(order[place + 1 :]), name
