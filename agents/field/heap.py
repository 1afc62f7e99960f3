"""A priority queue of numbered items, for kernels that may not allocate, as `heapq` does."""

from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import inlined

_ABSENT = -1


class Heap(NamedTuple):
    size: np.ndarray  # one number
    items: Any  # an array, by slot; no slot's key is below that of slot (slot - 1) // 2
    keys: Any
    slots: Any  # by item


def empty_heap(items: int) -> Heap:
    slots = np.full(items, _ABSENT, np.int32)
    return Heap(np.zeros(1, np.int64), np.zeros(items, np.int32), np.zeros(items), slots)


@inlined
def offer(heap: Heap, item: int, key: float) -> None:
    """Add an item, or lower its key."""
    slot = heap.slots[item]
    if slot == _ABSENT:
        slot = heap.size[0]
        heap.size[0] += 1
    while slot > 0:
        parent = (slot - 1) // 2
        if key >= heap.keys[parent]:
            break
        _place(heap, slot, heap.items[parent], heap.keys[parent])
        slot = parent
    _place(heap, slot, item, key)


@inlined
def take_least(heap: Heap) -> int:
    heap.size[0] -= 1
    least, size, slot = heap.items[0], heap.size[0], 0
    item, key = heap.items[size], heap.keys[size]
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += child + 1 < size and heap.keys[child + 1] < heap.keys[child]
        if key <= heap.keys[child]:
            break
        _place(heap, slot, heap.items[child], heap.keys[child])
        slot = child
    _place(heap, slot, item, key)
    heap.slots[least] = _ABSENT
    return least


@inlined
def clear(heap: Heap) -> None:
    for slot in range(heap.size[0]):
        heap.slots[heap.items[slot]] = _ABSENT
    heap.size[0] = 0


@inlined
def _place(heap: Heap, slot: Any, item: int, key: float) -> None:
    heap.items[slot], heap.keys[slot], heap.slots[item] = item, key, slot
