"""Fixtures that run the real `peafly` command in a temporary home."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# Compiling the kernels takes seconds, so every test and every run of the suite shares one cache.
os.environ.setdefault("PEAFLY_CACHE", str(Path(__file__).parent.parent / ".pytest_cache" / "kernels"))

TIMEOUT_SECONDS = 180
PERSONAL_SETTINGS = (
    "XDG_",
    "PEAFLY_INDEX",
    "NO_COLOR",
    "FORCE_COLOR",
    "COLUMNS",
    "LINES",
    "VISUAL",
    "EDITOR",
)


@dataclass
class Peafly:
    """Call it with arguments to get the finished process. Any exit status but `status` fails the test."""

    home: Path

    command = (sys.executable, "-m", "peafly")

    @property
    def index(self):
        return self.home / "index"

    @property
    def env(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(PERSONAL_SETTINGS)}
        return inherited | {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "PEAFLY_INDEX": str(self.index),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }

    def __call__(self, *args, status=0, input="", cwd=None, env=None):
        """`status=None` accepts any exit status."""
        done = subprocess.run(
            [*self.command, *map(str, args)],
            input=input,
            cwd=cwd or self.home,
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=TIMEOUT_SECONDS,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *args, **options):
        """Run with `--json`, and return the objects printed."""
        return [json.loads(line) for line in self(*args, "--json", **options).stdout.splitlines()]

    def write(self, name, content):
        """Save text or bytes under the home folder, and return the path."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


@pytest.fixture(scope="session")
def new_peafly(tmp_path_factory):
    """Make a `Peafly` with a home of its own, for a fixture that many tests share."""
    return lambda: Peafly(tmp_path_factory.mktemp("home").resolve())


@pytest.fixture
def peafly(new_peafly):
    return new_peafly()
