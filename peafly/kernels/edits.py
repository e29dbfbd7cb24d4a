"""Counts the words in which two texts differ."""

from peafly.arrays import I64
from peafly.machine.loader import kernel


@kernel
def count_edits(first: I64, second: I64, most: int, reach: I64) -> int:
    """The Levenshtein distance, or some number above `most` once it is known to be larger.

    `reach` holds, for each diagonal, how far into `first` the edits so far can get. When the diagonals
    run out, the search starts afresh from the furthest point. That keeps the time linear, and can only
    overcount: distances below half the length of `reach`, less one, are exact.
    """
    middle = len(reach) // 2 - 1
    edits = 0
    while True:
        for at in range(len(reach)):
            reach[at] = -1
        furthest = furthest_diagonal = 0
        for spent in range(middle + 1):
            if edits + spent > most:
                return edits + spent
            beside = -1
            for diagonal in range(max(-spent, -len(first)), min(spent, len(second)) + 1):
                end = min(len(first), len(second) - diagonal)
                at = min(max(beside, reach[middle + diagonal] + 1, reach[middle + diagonal + 1] + 1), end)
                while at < end and first[at] == second[at + diagonal]:
                    at += 1
                if at == len(first) and at + diagonal == len(second):
                    return edits + spent
                beside, reach[middle + diagonal] = reach[middle + diagonal], at
                if 2 * at + diagonal > 2 * furthest + furthest_diagonal:
                    furthest, furthest_diagonal = at, diagonal
        edits += middle
        first, second = first[furthest:], second[furthest + furthest_diagonal :]
