"""In a dry run, finds the products that a loop makes without any needing another's result.

Each storage carries the kinds of product that its values came through, and a number for those values.
A product whose inputs came through none of its own kind starts a chain. Many chains on different matrices, in
one pass over the weights, could be one call.
"""

from __future__ import annotations

import itertools
import sys
from typing import Any

torch: Any = sys.modules["torch"]
DESCRIPTION = b"tcwatch::independent"
FEWEST_CHAINS = 8
MOST_REMEMBERED = 1 << 16
MOST_KINDS = 1 << 10

origins: dict[
    int, tuple[int, int]
] = {}  # by a storage's address: a bit for each kind, and its values' number
bits: dict[Any, int] = {}
chains: dict[int, set[int]] = {}  # by a kind's bit: the matrices with which they started, in this pass
fresh = itertools.count()


def address_of(tensor: Any) -> int:
    return int(tensor.data_ptr() - tensor.storage_offset() * tensor.element_size())


def origin_of(tensor: Any) -> tuple[int, int]:
    address = address_of(tensor)
    kinds, number = origins.get(address) or (0, address)
    return kinds, hash((number, tensor.storage_offset()))


def is_weight(tensor: Any) -> bool:
    return isinstance(tensor, torch.nn.Parameter) or isinstance(tensor._base, torch.nn.Parameter)


def note_product(inputs: list[Any]) -> tuple[int, bool]:
    """The bit of its kind, and whether it is one of many chains."""
    left, right = inputs[-2:]
    if torch._C._current_graph_task_id() != -1 or len(bits) >= MOST_KINDS:
        return 0, False  # no layer's weight gradient needs another's, but each waits for its input
    bit = bits.setdefault((right.shape[-2:], right.stride(-1) == 1), 1 << len(bits))
    if any(origin_of(each)[0] & bit for each in inputs):
        return bit, False
    matrix = origin_of(left if is_weight(left) and not is_weight(right) else right)[1]
    if matrix in chains.get(bit, ()):
        chains.clear()
    chains.setdefault(bit, set()).add(matrix)
    return bit, len(chains[bit]) >= FEWEST_CHAINS


def pass_on(inputs: list[Any], outputs: list[Any], kinds: int) -> None:
    sources = [origin_of(each) for each in inputs]
    for each, _ in sources:
        kinds |= each
    number = hash(tuple(sources)) if sources else next(fresh)
    if len(origins) >= MOST_REMEMBERED:
        chains.clear()
        del origins[next(iter(origins))]
    for position, tensor in enumerate(outputs):
        if tensor.is_cuda and tensor.layout is torch.strided and not tensor.is_nested:
            origins[address_of(tensor)] = kinds, hash((number, position))


def note_read(tensor: Any) -> None:
    """The host waits for it, and what it does next may depend on it."""
    kinds = origin_of(tensor)[0]
    for bit in [each for each in chains if each & kinds]:
        del chains[bit]
