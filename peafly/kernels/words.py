"""Finds the words in UTF-8 text.

A word is written as one integer: its first byte, its length, and whether it takes a position. Plain
words and the parts of `pg_stat_activity` take one each. Whole compounds, the humps of `parseHttp`
and pairs of Chinese characters share the position of the next word that takes one, so neither
letter case nor punctuation ever moves a position.
"""

from peafly.arrays import I64, Bytes
from peafly.machine.primitives import bit_length, lane_mask, load_lanes, trailing_zeros

# The classes of characters, as listed in data/characters.
SEPARATOR, UNSPACED, UNDERSCORE, MARK, DIGIT, LOWER, UPPER = range(7)
LONGEST_WORD = 255
"""In bytes. A longer word counts as its beginning."""
WORDS_PER_BYTE = 2
"""No text holds more, compounds and their parts included."""
DOT, PLUS, SHARP = b".+#"
LOWER_A, UPPER_A, ZERO, LOW_LINE = b"aA0_"
WINDOW = 62
"""Bytes judged at once: a vector, less the two that show how its last word goes on."""


def word_start(word: int) -> int:
    return word >> 9


def word_length(word: int) -> int:
    return (word >> 1) & LONGEST_WORD


def word_end(word: int) -> int:
    return (word >> 9) + (word >> 1 & LONGEST_WORD)


def takes_position(word: int) -> int:
    return word & 1


def pack_word(start: int, end: int, positioned: int) -> int:
    return start << 9 | min(end - start, LONGEST_WORD) << 1 | positioned


def decode_at(text: Bytes, at: int) -> tuple[int, int]:
    """The character at `at`, and where the next one starts."""
    code = text[at]
    if code < 0x80:
        return code, at + 1
    width = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> width
    for following in range(at + 1, at + width):
        code = code << 6 | text[following] & 0x3F
    return code, at + width


def character_at(text: Bytes, at: int, classes: Bytes) -> tuple[int, int]:
    """The class of the character at `at`, and where the next one starts."""
    code, following = decode_at(text, at)
    return classes[min(code, len(classes) - 1)], following


def run_end(text: Bytes, at: int, classes: Bytes, lowest: int, highest: int) -> int:
    while True:
        kind, following = character_at(text, at, classes)
        if kind < lowest or kind > highest:
            return at
        at = following


def scan_humps(text: Bytes, start: int, end: int, classes: Bytes, words: I64, count: int) -> int:
    """`parseHTTPRequest` has parse, HTTP and Request. `URLs` has no humps."""
    hump = at = previous_at = start
    previous = before_previous = SEPARATOR
    while at < end:
        kind, following = character_at(text, at, classes)
        if kind != MARK:
            cut = hump
            if kind == UPPER and (previous == LOWER or previous == DIGIT):
                cut = at
            elif kind == LOWER and previous == UPPER and before_previous == UPPER and following < end:
                cut = previous_at
            if cut > hump:
                words[count] = pack_word(hump, cut, 0)
                count += 1
                hump = cut
            before_previous, previous, previous_at = previous, kind, at
        at = following
    if hump > start:
        words[count] = pack_word(hump, end, 0)
        count += 1
    return count


def scan_name(text: Bytes, start: int, end: int, classes: Bytes, words: I64, count: int) -> int:
    """A name is parts joined by underscores."""
    at = run_end(text, start, classes, UNDERSCORE, MARK)
    part_end = run_end(text, at, classes, MARK, UPPER)
    if at < end and part_end - at < end - start:
        words[count] = pack_word(start, end, 0)
        count += 1
    while at < end:
        count = scan_humps(text, at, part_end, classes, words, count)
        word_end = part_end
        if text[part_end] == PLUS and text[part_end + 1] == PLUS:
            word_end += 2
        elif text[part_end] == SHARP and part_end == at + 1:
            word_end += character_at(text, part_end + 1, classes)[0] < LOWER
        if text[at] - ZERO < 10:
            word_end = part_end
        # C++ is another thing than C, but count++ is still about count.
        if word_end > part_end and part_end > at + 1:
            words[count] = pack_word(at, word_end, 0)
            count += 1
            word_end = part_end
        words[count] = pack_word(at, word_end, 1)
        count += 1
        at = run_end(text, part_end, classes, UNDERSCORE, MARK)
        part_end = run_end(text, at, classes, MARK, UPPER)
    return count


def scan_token(text: Bytes, start: int, classes: Bytes, words: I64, count: int) -> tuple[int, int]:
    """Reads one chain of dotted names, or one other character. Returns where it ends, and the new count."""
    kind, end = character_at(text, start, classes)
    if kind == SEPARATOR or kind == MARK:
        return end, count
    if kind == UNSPACED:
        end = run_end(text, end, classes, MARK, MARK)
        kind, pair_end = character_at(text, end, classes)
        if kind == UNSPACED:
            words[count] = pack_word(start, run_end(text, pair_end, classes, MARK, MARK), 0)
            count += 1
        words[count] = pack_word(start, end, 1)
        return end, count + 1
    name = start
    whole = -1
    while True:
        end = run_end(text, name, classes, UNDERSCORE, UPPER)
        goes_on = text[end] == DOT and character_at(text, end + 1, classes)[0] >= UNDERSCORE
        if goes_on and name == start:
            whole = count
            count += 1
        count = scan_name(text, name, end, classes, words, count)
        if not goes_on:
            break
        name = end + 1
    if whole >= 0:
        words[whole] = pack_word(start, end, 0)
        count -= count == whole + 1
    return end, count


def write_compounds(at: int, start: int, end: int, names: int, chains: int, humps: int, words: I64) -> int:
    """What `scan_token` writes before the part from `at + start` to `at + end`, read off masks. Returns how many."""
    name_end, chain_end = trailing_zeros(~names & -1 << start), trailing_zeros(~chains & -1 << start)
    words[0] = pack_word(at + start, at + chain_end, 0)
    count = (chain_end > name_end) & ~(chains << 1) >> start
    words[count] = pack_word(at + start, at + name_end, 0)
    count += (name_end > end) & ~(names << 1) >> start
    cuts = humps & (1 << end) - (1 << start)
    if cuts:
        cuts |= 1 << end
    while cuts:
        words[count] = pack_word(at + start, at + trailing_zeros(cuts), 0)
        count += 1
        start = trailing_zeros(cuts)
        cuts &= cuts - 1
    return count


def scan_words(text: Bytes, at: int, end: int, classes: Bytes, words: I64) -> int:
    """Writes the words of `text[at:end]` and counts them. A separator must follow at `end`.

    ASCII words and their usual compounds are read off bit masks; `scan_token` takes what needs a closer look.
    """
    count = 0
    while at < end:
        lanes = load_lanes(text, at)
        lower = lane_mask(lanes - LOWER_A < 26)
        upper = lane_mask(lanes - UPPER_A < 26)
        simple = lower | upper | lane_mask(lanes - ZERO < 10)
        low_lines, dots = lane_mask(lanes == LOW_LINE), lane_mask(lanes == DOT) & simple << 1
        between = simple << 1 & simple >> 1
        names = simple | low_lines & between
        chains = names | dots & between
        unusual = lane_mask(lanes > 0x7F) | low_lines & ~between
        unusual |= dots & unusual >> 1 | lane_mask((lanes == PLUS) | (lanes == SHARP)) & simple << 1
        humps = upper & ((simple & ~upper) << 1 | upper << 1 & lower >> 1 & simple >> 2)
        limit = min(end - at + 1, WINDOW)
        hard = min(trailing_zeros(unusual), limit)
        starts = simple & ~(simple << 1)
        ends = ~simple & simple << 1 & (1 << bit_length(~chains & chains << 1 & (1 << hard) - 1)) - 1
        joints = humps | chains & ~simple
        while ends:
            start, stop = trailing_zeros(starts), trailing_zeros(ends)
            if joints & (ends ^ ends - 1):
                count += write_compounds(at, start, stop, names, chains, humps, words[count:])
                joints &= -2 << stop
            words[count] = pack_word(at + start, at + stop, 1)
            count += 1
            starts &= starts - 1
            ends &= ends - 1
        done = min(trailing_zeros(starts), hard)
        at += done
        if at < end and (hard < limit or done == 0):
            at, count = scan_token(text, at, classes, words, count)
    return count
