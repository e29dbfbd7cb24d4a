"""Which key does what. Line editing is prompt_toolkit's own."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

if TYPE_CHECKING:
    from peafly.tui.screen import Screen


def bindings(screen: "Screen") -> KeyBindings:
    session, view, query = screen.session, screen.view, screen.query

    def scroll_preview(rows: int) -> None:
        if session.preview is not None:
            session.preview.scroll(rows)

    def step_to_match(step: int) -> None:
        if session.preview is not None:
            session.preview.step_to_match(step)

    def toggle_preview() -> None:
        view.shows_preview = not view.shows_preview

    def toggle_help() -> None:
        view.help_top = 0 if view.help_top is None else None

    def refresh() -> None:
        screen.app.renderer.clear()
        session.refresh()

    def recall(step: Callable[[], None]) -> None:
        step()
        query.cursor_position = len(query.text)

    actions: dict[tuple[str, ...], Callable[[], None]] = {
        ("enter",): screen.accept,
        ("up", "c-p", "c-k"): lambda: screen.move(-1),
        ("down", "c-n", "c-j"): lambda: screen.move(1),
        ("pageup",): lambda: screen.move(-view.hit_list.entries_in_sight),
        ("pagedown",): lambda: screen.move(view.hit_list.entries_in_sight),
        ("tab",): lambda: step_to_match(1),
        ("s-tab",): lambda: step_to_match(-1),
        ("s-up",): lambda: scroll_preview(-1),
        ("s-down",): lambda: scroll_preview(1),
        ("s-pageup",): lambda: scroll_preview(-view.preview_height),
        ("s-pagedown",): lambda: scroll_preview(view.preview_height),
        ("c-_",): toggle_preview,
        ("c-s",): screen.show_similar,
        ("c-t",): screen.change_mode,
        ("c-o",): screen.copy_location,
        ("c-r", "escape p"): lambda: recall(query.history_backward),
        ("escape n",): lambda: recall(query.history_forward),
        ("c-l",): refresh,
        ("c-z",): lambda: screen.app.suspend_to_background(),
        ("f1",): toggle_help,
        ("escape", "c-g", "c-q"): screen.go_back,
        ("c-c", "<sigint>"): lambda: screen.stop(KeyboardInterrupt()),
    }
    keys = KeyBindings()
    for chords, action in actions.items():
        for chord in chords:
            keys.add(*chord.split())(_handler(action))

    is_empty = Condition(lambda: not query.text)
    keys.add("?", filter=is_empty)(_handler(toggle_help))
    keys.add("c-d", filter=is_empty)(_handler(screen.go_back))
    return keys


def _handler(action: Callable[[], None]) -> Callable[[KeyPressEvent], None]:
    return lambda _: action()
