"""A segment is a pure function of its documents, whichever threads work on it."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from peafly import Document, Fly
from peafly.segment.build import Recipe, build_mixed
from peafly.segment.reader import Segment
from peafly.segment.records import Origin

chance = random.Random(0)
WORDS = ["plain", "words.\n\n", "parseHttp", "os.path", "Café", "中文", "🪰", "\ud800", *map(str, range(3000))]
DOCUMENTS = [Document(str(number), "A title", " ".join(chance.choices(WORDS, k=number * 9))) for number in range(80)]


def build(pool=None):
    return build_mixed(list(DOCUMENTS), [Origin()] * len(DOCUMENTS), Recipe(Fly.load(), "english"), pool)


@pytest.mark.parametrize("threads", [1, 3])
def test_idle_threads_change_no_byte_and_a_busy_pool_is_not_waited_for(threads):
    with ThreadPoolExecutor(threads) as pool:
        assert np.array_equal(pool.submit(build, pool).result(), build())


def test_text_of_the_widest_characters_comes_back_whole():
    documents = [Document("flies", text="🪰" * 5000), Document("empty"), *DOCUMENTS]
    segment = Segment(build_mixed(list(documents), [Origin()] * len(documents), Recipe(Fly.load(), "english")))
    assert list(segment.documents(list(range(len(documents))))) == documents
