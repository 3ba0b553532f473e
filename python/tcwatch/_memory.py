"""What the null device's memory holds, as PyTorch's tensors see it."""

from __future__ import annotations

import ctypes
import enum
import sys
import weakref
from typing import Any

from tcwatch._operators import process

torch: Any = sys.modules["torch"]
Address = ctypes.c_size_t
LARGEST_REWRITTEN = 16 << 20  # in bytes, as kLargestValue in dryrun/device/model/contents.hpp


class Truth(enum.IntEnum):
    """A result is no truer than the least true of what it was computed from."""

    REAL = 0  # a real run would have these values, or others as likely
    MADE_UP = 1  # computed from values that were not
    BLANK = 2  # never computed. It reads as zeros


class Known:
    """Values in one storage. They go with it, since PyTorch gives its memory to the next tensor unseen."""

    def __init__(self, storage: Any) -> None:
        self.address, self.size = storage.data_ptr(), storage.nbytes()
        self.truth = Truth.BLANK
        self.repeated_bytes = 0  # the size of the one element that fills it, if one does
        self.owner = weakref.ref(storage, self.forget)

    def forget(self, _: Any = None) -> None:
        if known.get(self.address) is self:
            del known[self.address]
            fill(self.address, self.size)


known: dict[int, Known] = {}  # by the storage's address


def known_of(tensor: Any) -> Known | None:
    found = known.get(tensor.data_ptr() - tensor.storage_offset() * tensor.element_size())
    if found and (storage := found.owner()) is not None and storage.data_ptr() != found.address:
        found.forget()  # its storage was resized, as FSDP's are
        return None
    return found


def truth_of(tensor: Any) -> Truth:
    found = known_of(tensor)
    return found.truth if found else Truth.BLANK if tensor.numel() else Truth.REAL


def span_of(tensor: Any) -> int:
    """The elements from its first to its last. Copying those launches nothing, whatever its strides."""
    if tensor.is_contiguous() or tensor.numel() == 0:
        return int(tensor.numel())
    return 1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))  # noqa: B905


def is_uniform(tensor: Any) -> bool:
    found = known_of(tensor)
    return found is None or found.repeated_bytes == tensor.element_size()


def fill(address: int, size: int, pattern: int = 0, length: int = 0) -> None:
    """Without a pattern, the range is forgotten."""
    process.tcwatchNullDeviceFill(*map(Address, (address, size, pattern, length)))


def read_as(tensor: Any, sizes: Any, strides: Any) -> Any:
    host = torch.empty_strided(sizes, strides, dtype=tensor.dtype, device="cpu")
    process.cudaMemcpy(*map(Address, (host.data_ptr(), tensor.data_ptr(), host.untyped_storage().nbytes())))
    host = host.conj() if tensor.is_conj() else host
    return host._neg_view() if tensor.is_neg() else host


def read(tensor: Any) -> Any:
    """A copy on the host, even of a tensor that is there, since an operator may write to it."""
    return read_as(tensor, tensor.shape, tensor.stride())


def read_one(tensor: Any) -> Any:
    return read_as(tensor, [min(size, 1) for size in tensor.shape], [1] * tensor.dim())


def note(tensor: Any, truth: Truth, uniform: bool = False) -> None:
    """The tensor has been given values."""
    storage = tensor.untyped_storage()
    entry = known_of(tensor) or known.setdefault(storage.data_ptr(), Known(storage))
    is_whole = tensor.numel() * tensor.element_size() >= entry.size
    # What is filled piece by piece is as a rule not read before it is full.
    entry.truth = truth if is_whole or entry.truth is Truth.BLANK else max(truth, entry.truth)
    entry.repeated_bytes = tensor.element_size() if is_whole and (uniform or tensor.numel() == 1) else 0


def write(tensor: Any, host: Any, truth: Truth) -> None:
    """`host` has the tensor's shape, or is one element that fills it."""
    size, is_dense = span_of(tensor) * tensor.element_size(), span_of(tensor) == tensor.numel()
    if size > LARGEST_REWRITTEN and span_of(tensor) > 2 * tensor.numel():
        note(tensor, Truth.MADE_UP)  # most of its span belongs to its neighbours
        return
    uniform = host.numel() == 1 and (is_dense or size > LARGEST_REWRITTEN)
    if not uniform and (host.stride() != tensor.stride() or not is_dense):
        host = read(tensor).copy_(host.reshape(()) if host.numel() == 1 else host)
    fill(tensor.data_ptr(), size, host.data_ptr(), tensor.element_size() if uniform else size)
    note(tensor, truth if is_dense or not uniform else Truth.MADE_UP, uniform)


def blank(tensor: Any) -> None:
    entry = known_of(tensor)
    if entry and tensor.numel() * tensor.element_size() >= entry.size:
        entry.forget()
    elif entry:
        write(tensor, torch.zeros((), dtype=tensor.dtype, device="cpu"), Truth.MADE_UP)


def store(outputs: list[Any], computed: list[Any], truth: Truth) -> None:
    """Outputs that were not computed become blank."""
    for position, tensor in enumerate(outputs):
        host = computed[position] if position < len(computed) else None
        if tensor.numel() == 0:
            continue
        if host is None or host.dtype != tensor.dtype or (host.shape != tensor.shape and host.numel() != 1):
            blank(tensor)
            continue
        if truth is not Truth.REAL and host.is_floating_point() and host.element_size() > 1:
            host = host.nan_to_num(0, 0, 0)  # which a job would take for its own fault
        if tensor.is_cuda:
            write(tensor, host, min(truth, Truth.MADE_UP))
        else:
            tensor.copy_(host.reshape(()) if host.numel() == 1 else host)
