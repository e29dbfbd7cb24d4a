"""Cuts from a marked passage the stretch that holds the most of the query."""

import numpy as np

from peafly.arrays import I64, Bytes
from peafly.kernels.hashing import NEWLINE, hash_bytes
from peafly.kernels.marking import weigh_marks
from peafly.kernels.reading import AFTER_SENTENCE, LONGEST_PASSAGE, SPACE, gap_strength
from peafly.kernels.records import (
    BREAKS_BEFORE,
    DOCUMENT_FLAGS,
    END_IN_BLOCK,
    LINES,
    NUMBERING_MASK,
    PAGES,
    PLACE,
    START_IN_BLOCK,
    START_IN_DOCUMENT,
    break_byte,
    count_byte,
)
from peafly.kernels.words import DOT, LOW_LINE, scan_words, takes_position, word_end, word_start
from peafly.machine.loader import brief_kernel
from peafly.machine.primitives import (
    lane_mask,
    lane_max,
    load_lanes,
    popcount,
    shift_right,
    splat,
    store_lanes,
    trailing_zeros,
)

SNIPPET_BYTES, MATCH_BYTES, LEAD_BYTES = 240, 190, 60
MOST_SNIPPET_BYTES = 700
"""With a long word and punctuation at its ends, and a vector to spare."""
PUNCTUATION_BYTES = 3
# The columns of a cut snippet: the end of its highlights among all, and what `results.Passage` holds.
HIGHLIGHTS_END, LINE, PAGE, SNIPPET_START, DIGEST, CUT = range(6)


def is_joint(text: Bytes, start: int, end: int) -> bool:
    """Whether this is what joins the parts of one name."""
    return end == start + 1 and (text[start] == DOT or text[start] == LOW_LINE)


def choose_window(text: Bytes, words: I64, marks: I64, weights: I64, focus: int) -> tuple[int, int]:
    """The first word to show and the one after the last."""
    best = anchor = reach = 0
    for first in range(len(words)):
        if not best and word_start(words[first]) <= focus:
            anchor = reach = first
        if marks[first]:
            present, last = 0, first
            for at in range(first, len(words)):
                if at > first and word_end(words[at]) - word_start(words[first]) > MATCH_BYTES:
                    break
                present |= marks[at]
                last = at if marks[at] else last
            merit = weigh_marks(present, weights) + 1
            if merit > best:
                best, anchor, reach = merit, first, last
    earliest = max(word_start(words[anchor]) - LEAD_BYTES, word_end(words[reach]) - SNIPPET_BYTES)
    first = anchor
    while first and word_start(words[first - 1]) >= earliest:
        if gap_strength(text, word_end(words[first - 1]), word_start(words[first])) >= AFTER_SENTENCE:
            break
        first -= 1
    while 0 < first < anchor and is_joint(text, word_end(words[first - 1]), word_start(words[first])):
        first += 1
    end = reach + 1
    while end < len(words) and word_end(words[end]) - word_start(words[first]) <= SNIPPET_BYTES:
        end += 1
    while reach + 1 < end < len(words) and is_joint(text, word_end(words[end - 1]), word_start(words[end])):
        end -= 1
    return first, end


def with_punctuation(text: Bytes, words: I64, first: int, last: int) -> tuple[int, int]:
    """The bytes of these words, with the punctuation that clings to their ends."""
    start, end = word_start(words[first]), word_end(words[last - 1])
    floor = max(start - PUNCTUATION_BYTES, word_end(words[first - 1]) + 1 if first else 0)
    while start > floor and SPACE < text[start - 1] < 0x7F:
        start -= 1
    ceiling = min(end + PUNCTUATION_BYTES, word_start(words[last]) if last < len(words) else len(text))
    while end < ceiling and SPACE < text[end] < 0x7F:
        end += 1
    while text[end] & 0xC0 == 0x80:  # a very long word is cut off anywhere
        end += 1
    return start, end


def copy_evened(text: Bytes, at: int, end: int, out: Bytes, size: int, characters: int) -> tuple[int, int]:
    """Copies with one space for each run of white space. Returns the bytes and the characters written so far."""
    follows_space = 0
    while at < end:
        lanes = load_lanes(text, at)
        spaces = lane_mask(lanes < SPACE + 1)
        repeats = spaces & (spaces << 1 | follows_space)
        kept = min(trailing_zeros(repeats), end - at, 63)
        store_lanes(out, size, lane_max(lanes, splat(SPACE, np.uint8)))
        characters += kept - popcount(lane_mask(lanes & 0xC0 == 0x80) & (1 << kept) - 1)
        size += kept
        passed = kept + trailing_zeros(~shift_right(repeats, kept))
        follows_space = spaces >> passed - 1 & 1
        at += passed
    return size, characters


@brief_kernel
def cut_snippets(
    texts: Bytes,
    places: I64,
    focuses: I64,
    classes: Bytes,
    marks: I64,
    weights: I64,
    words: I64,
    snippets: Bytes,
    highlights: I64,
    cuts: I64,
) -> int:
    """Writes a line for each passage's snippet, and its highlights in characters. Returns the bytes written.

    `texts` has a newline after each passage. One without marks is shown from its byte in `focuses`.
    """
    size = lit = 0
    for passage in range(len(focuses)):
        place, cut, own = places[passage * PLACE :], cuts[passage * CUT :], marks[passage * LONGEST_PASSAGE :]
        text = texts[: place[END_IN_BLOCK] - place[START_IN_BLOCK]]
        texts = texts[len(text) + 1 :]
        count = start = end = first = last = 0
        for at in range(scan_words(text, 0, len(text), classes, words)):
            words[count] = words[at]
            count += takes_position(words[at]) & (count < LONGEST_PASSAGE)
        if count:
            first, last = choose_window(text, words[:count], own, weights, focuses[passage])
            start, end = with_punctuation(text, words[:count], first, last)
        characters, copied, first_match = 0, start, -1
        for word in range(first, last):
            if own[word]:
                at = word_start(words[word])
                size, characters = copy_evened(text, copied, at, snippets, size, characters)
                # The parts of one name, and neighbouring Chinese characters, are lit as one.
                if first_match < 0 or (at > copied and not is_joint(text, copied, at)):
                    highlights[lit] = characters
                    lit += 2
                first_match, copied = at if first_match < 0 else first_match, word_end(words[word])
                size, characters = copy_evened(text, at, copied, snippets, size, characters)
                highlights[lit - 1] = characters
        size = copy_evened(text, copied, end, snippets, size, characters)[0] + 1
        snippets[size - 1] = NEWLINE
        numbering = place[DOCUMENT_FLAGS] & NUMBERING_MASK
        number = place[BREAKS_BEFORE] + count_byte(text, 0, max(first_match, start), break_byte(numbering)) + 1
        cut[LINE], cut[PAGE] = number * (numbering == LINES), number * (numbering == PAGES)
        cut[HIGHLIGHTS_END], cut[SNIPPET_START] = lit >> 1, place[START_IN_DOCUMENT] + start
        cut[DIGEST] = hash_bytes(text, 0, len(text), False)
    return size
