"""Keeps the best few of many: a heap of (rank, item) pairs with the lowest rank at its root.

A new heap is all zeros, and real ranks are positive, so it needs no count of what it holds.
"""

from peafly.arrays import I64


def offer(heap: I64, rank: int, item: int) -> None:
    """Puts the pair in place of the lowest, if it ranks higher. `heap` is [size, 2]."""
    if rank <= heap[0]:
        return
    at = 0
    while True:
        child = 2 * at + 2
        if child >= len(heap):
            break
        if child + 2 < len(heap):
            child += 2 * (heap[child + 2] < heap[child])
        if heap[child] >= rank:
            break
        heap[at] = heap[child]
        heap[at + 1] = heap[child + 1]
        at = child
    heap[at] = rank
    heap[at + 1] = item


def sort_heap(heap: I64) -> int:
    """Sorts the pairs, highest rank first, and counts the real ones."""
    count = 0
    for end in range(len(heap) - 2, -2, -2):
        rank, item, lowest, lowest_item = heap[end], heap[end + 1], heap[0], heap[1]
        if end:
            heap[0] = -1
            offer(heap[:end], rank, item)
        heap[end], heap[end + 1] = lowest, lowest_item
        count += lowest > 0
    return count


def clear(heap: I64) -> None:
    for at in range(len(heap)):
        heap[at] = 0
