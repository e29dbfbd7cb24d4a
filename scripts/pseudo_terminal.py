"""Runs a command in a pseudo-terminal and shows what a user would see. For scripts and tests; POSIX only."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Mapping, Sequence

import pyte

PATIENCE_SECONDS = 60
READ_BYTES = 1 << 16
POLL_SECONDS = 0.05


class Terminal:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        columns: int = 80,
        rows: int = 24,
        **popen: object,
    ) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        self._near, self._far = os.openpty()
        self.screen.write_process_input = self.send
        self.resize(columns, rows)
        self.first_settings = self.settings()
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            env={**env, "TERM": "xterm-256color"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(self._far, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._far) | popen,
        )

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._near)
        os.close(self._far)

    @property
    def lines(self) -> list[str]:
        columns = range(self.screen.columns)
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in columns).rstrip() for row in rows]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def settings(self) -> list:
        return termios.tcgetattr(self._near)

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._near, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def send(self, keys: str) -> None:
        os.write(self._near, keys.encode())

    def read(self, seconds: float) -> bytes:
        """What the command writes next, if it does so within this time. `show` puts it on the screen."""
        return os.read(self._near, READ_BYTES) if select.select([self._near], [], [], seconds)[0] else b""

    def show(self, data: bytes) -> None:
        self.received += data
        self._stream.feed(data)

    def wait_until(self, holds: Callable[[], object]) -> None:
        """Judged only while no output is waiting, so never on half a frame."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            ended = self.process.poll() is not None
            while data := self.read(0):
                self.show(data)
            if holds():
                return
            if ended or time.monotonic() > deadline:
                raise TimeoutError(f"Still waiting (exit status {self.process.poll()}), with:\n{self.text}")
            self.show(self.read(POLL_SECONDS))

    def wait_for(self, *texts: str) -> None:
        self.wait_until(lambda: all(text in self.text for text in texts))

    def wait_for_exit(self) -> int:
        self.wait_until(lambda: self.process.returncode is not None)
        return self.process.returncode
