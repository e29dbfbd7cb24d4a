import random
import shutil
import subprocess

import pytest

from peafly.folders.patterns import Patterns


def matches(lines, path, is_folder=False, **options):
    folder, slash, name = path.rpartition("/")
    pattern = Patterns(lines, **options).match(folder + slash, name, is_folder)
    return pattern is not None and not pattern.negated


@pytest.mark.parametrize(
    ("line", "hits", "misses"),
    [
        ("*.log", ["a.log", "x/y/.log"], ["a.logs", "a.LOG"]),
        ("/top", ["top"], ["x/top"]),
        ("doc/*.txt", ["doc/a.txt"], ["doc/x/a.txt", "x/doc/a.txt"]),
        ("**/tmp/a", ["tmp/a", "x/y/tmp/a"], ["xtmp/a"]),
        ("a/**/b", ["a/b", "a/x/y/b"], ["a/xb"]),
        ("a/**", ["a/b", "a/b/c"], ["a"]),
        ("[!a-c]?", ["dd"], ["bd", "d"]),
        ("v[[:digit:]]", ["v1"], ["vd"]),
        (r"\#a\*", ["#a*"], ["#ab"]),
        ("spaces  ", ["spaces"], ["spaces "]),
        ("café", ["cafe\u0301"], ["cafe"]),
        ("[z-a]", [], ["z"]),
        ("*a" * 30 + "b", ["a" * 30 + "b"], ["a" * 200]),
    ],
)
def test_syntax(line, hits, misses):
    assert [path for path in hits + misses if matches([line], path)] == hits


def test_the_last_match_decides_and_a_slash_means_folders():
    lines = ["*.log", "!keep.log", "build/"]
    assert matches(lines, "a.log") and not matches(lines, "keep.log")
    assert matches(lines, "build", is_folder=True) and not matches(lines, "build")


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
def test_agrees_with_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    rng = random.Random(1)
    names, globs = (
        ["a", "b", "ab", "ba", "a.b"],
        ["a", "b", "*", "**", "a*", "*b", "?", "[ab]", "[!a]*", "*.*"],
    )
    paths = sorted({"/".join(rng.choices(names, k=rng.randint(1, 3))) for _ in range(200)})
    for _ in range(60):
        lines = [
            rng.choice(["", "", "!"])
            + rng.choice(["", "/"])
            + "/".join(rng.choices(globs, k=rng.randint(1, 3)))
            + rng.choice(["", "", "/"])
            for _ in range(3)
        ]
        (tmp_path / ".gitignore").write_text("\n".join(lines))
        command = ["git", "-c", "core.excludesFile=", "check-ignore", *paths]
        theirs = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()

        def ignored(path, is_folder=False, lines=lines):
            folder = path.rpartition("/")[0]
            return (folder and ignored(folder, True)) or matches(lines, path, is_folder)

        assert [path for path in paths if ignored(path)] == theirs, lines
