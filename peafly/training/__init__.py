"""Learns a fly from the user's own text. docs/training.md gives the method and the limits."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from peafly.fly.model import Fly
    from peafly.store.store import Store

Location = str | os.PathLike[str]
OnProgress = Callable[..., None]


def train(
    sources: Location | Iterable[Location],
    *,
    classic: bool = False,
    progress: OnProgress | None = None,
    store: Store | None = None,
) -> Fly:
    """Learns from the folders and files named, and calls `progress(stage, done=0, total=None)` on the way.

    What the index in `store` has forgotten or excludes is left out here too. The index is only read.
    """
    # Not at the top, since each reader process imports this package and has no use for NumPy.
    from peafly.training.learning import learn_fly
    from peafly.training.sample import sample_texts

    show = progress or (lambda *_: None)
    named = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    return learn_fly(sample_texts(named, store, show), classic, show)
