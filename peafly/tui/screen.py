"""The running screen: what each action does, and the terminal's care from start to exit."""

import asyncio
import base64
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from prompt_toolkit.application import Application, run_in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from peafly.display.hits import one_line
from peafly.display.phrases import cause
from peafly.errors import PeaflyError
from peafly.store.folder import HISTORY
from peafly.tui import opening
from peafly.tui.keys import bindings
from peafly.tui.session import MODES, Question, Session
from peafly.tui.view import View

if TYPE_CHECKING:
    from peafly.index import Index
    from peafly.results import Hit

# How long Esc waits to see whether it starts an arrow key or an Alt chord.
ESCAPE_SECONDS = 0.03
# Windows has no signal for a change of size.
SIZE_POLL_SECONDS = 0.5 if sys.platform == "win32" else None
# How long a search in Python may keep a key waiting for the interpreter.
SWITCH_SECONDS = 0.001


class Screen:
    def __init__(self, index: "Index", query: str, mode: str, *, choosing: bool) -> None:
        """With `choosing`, Enter ends the screen with the hit instead of opening it."""
        self._choosing = choosing
        self._deferred: Callable[[], None] | None = None
        self._before_similar = 0
        query = one_line(query)
        self.query = Buffer(
            history=FileHistory(index.folder / HISTORY),
            document=Document(query),
            multiline=False,
            on_text_changed=self._on_typing,
        )
        self.session = Session(index, Question(query, mode), lambda: self.app.invalidate())
        self.view = View(self.session, self.query, self.accept, "choose" if choosing else "open")
        self.app: Application[Hit | None] = Application(
            self.view.layout,
            key_bindings=bindings(self),
            full_screen=True,
            mouse_support=True,
            include_default_pygments_style=False,
            enable_page_navigation_bindings=False,
            terminal_size_polling_interval=SIZE_POLL_SECONDS,
            before_render=lambda _: self.session.before_paint(),
            after_render=lambda _: self._after_paint(),
        )
        self.app.ttimeoutlen = self.app.timeoutlen = ESCAPE_SECONDS
        self.app.key_processor.before_key_press += lambda _: self.say("")

    def run(self) -> "Hit | None":
        """Return the chosen hit, if any. Raises KeyboardInterrupt on Ctrl-C."""
        sys.setswitchinterval(SWITCH_SECONDS)
        # The engine's warnings would otherwise be printed over the screen.
        handler = _StatusHandler(self._explain_delay)
        logging.getLogger("peafly").addHandler(handler)
        try:
            return self.app.run(pre_run=self._guard_exits, set_exception_handler=False)
        except EOFError:
            raise KeyboardInterrupt from None
        finally:
            logging.getLogger("peafly").removeHandler(handler)
            self._remember_query()

    def say(self, message: str) -> None:
        self.session.message = message
        self.app.invalidate()

    def stop(self, error: BaseException | None = None, hit: "Hit | None" = None) -> None:
        if self.app.is_running and not self.app.is_done:
            self.app.exit(result=hit) if error is None else self.app.exit(exception=error)

    def go_back(self) -> None:
        """Close the help, else leave the similar documents, else leave the screen."""
        if self.view.help_top is not None:
            self.view.help_top = None
        elif self.session.question.like is not None:
            self.session.ask(replace(self.session.question, like=None))
            self.session.select(self._before_similar)
        else:
            self.stop(KeyboardInterrupt() if self._choosing else None)

    def move(self, steps: int) -> None:
        if self.view.help_top is None:
            self.session.select(self.session.selected + steps)
        else:
            self.view.help_top += steps

    def change_mode(self) -> None:
        question = self.session.question
        self.session.ask(replace(question, like=None, mode=MODES[(MODES.index(question.mode) + 1) % len(MODES)]))

    def accept(self) -> None:
        self._with_hit(self._choose if self._choosing else self._open)

    def show_similar(self) -> None:
        self._with_hit(self._ask_similar)

    def copy_location(self) -> None:
        self._with_hit(self._copy)

    def _explain_delay(self, reason: str) -> None:
        self.session.delay = reason
        self.app.invalidate()

    def _with_hit(self, action: Callable[["Hit"], None]) -> None:
        """Keys typed ahead act on the answer to all that was typed, never on an older one."""
        self._deferred = None
        if not self.session.is_settled:
            self._deferred = lambda: self._with_hit(action)
        elif self.session.hit is not None:
            self._remember_query()
            try:
                action(self.session.hit)
            except (PeaflyError, OSError) as error:
                self.say(cause(error))
        elif action == self._choose and not self.session.question.is_blank:
            self.stop()

    def _choose(self, hit: "Hit") -> None:
        self.stop(hit=hit)

    def _open(self, hit: "Hit") -> None:
        preview = self.session.preview
        in_preview = preview.number if preview is not None and preview.hit is hit else None
        launch = opening.launch_for(hit, in_preview or hit.page or hit.line)
        if launch.needs_terminal:
            run_in_terminal(lambda: self._run(launch))
        else:
            self.say(f"Opening with {launch.command[0]}.")
            threading.Thread(target=self._run, args=[launch], daemon=True).start()

    def _run(self, launch: opening.Launch) -> None:
        stream = None if launch.needs_terminal else subprocess.DEVNULL
        try:
            status = subprocess.call(
                launch.command,
                stdin=stream,
                stdout=stream,
                stderr=stream,
                start_new_session=stream is not None,
            )
        except OSError as error:
            self.say(cause(error))
            return
        # Windows' explorer exits with 1 when it succeeds.
        if status and launch.command[0] != opening.SYSTEM_OPENERS["win32"]:
            self.say(f"{os.path.basename(launch.command[0])} failed with status {status}.")
        if launch.needs_terminal:
            self.session.refresh()

    def _ask_similar(self, hit: "Hit") -> None:
        if self.session.question.like is None:
            self._before_similar = self.session.selected
        self.session.ask(replace(self.session.question, like=hit))

    def _copy(self, hit: "Hit") -> None:
        data = os.fsencode(hit.location)
        if opening.copy_with_desktop(data):
            self.say("Copied the location.")
        else:
            # OSC 52 asks the terminal itself, which also works over ssh. It gives no reply.
            self.app.output.write_raw(f"\x1b]52;c;{base64.b64encode(data).decode()}\a")
            self.say("Sent the location to the terminal's clipboard.")

    def _on_typing(self, query: Buffer) -> None:
        if not query.text.isprintable() and (clean := one_line(query.text)) != query.text:
            query.document = Document(clean, len(one_line(query.document.text_before_cursor)))
            return
        self.view.help_top = self._deferred = None
        self.session.ask(Question(query.text, self.session.question.mode, typing=True))

    def _after_paint(self) -> None:
        self.session.after_paint()
        if self._deferred is not None and self.session.is_settled:
            asyncio.get_running_loop().call_soon(self._deferred)
            self._deferred = None
            self.app.invalidate()

    def _remember_query(self) -> None:
        if self.query.text.strip():
            # An index that cannot be written to is still searched.
            with suppress(OSError):
                self.query.append_to_history()

    def _guard_exits(self) -> None:
        """Turn bugs and signals into an orderly exit, which restores the terminal."""
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, event: self.stop(event.get("exception", RuntimeError(event))))
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(number, self.stop, KeyboardInterrupt())


class _StatusHandler(logging.Handler):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        self._say(record.getMessage())
