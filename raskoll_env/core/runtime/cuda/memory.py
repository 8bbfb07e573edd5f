"""Device arrays, and a pool that reuses their memory. Allocating or freeing device memory stalls the whole GPU."""

import weakref
from collections import defaultdict, deque
from functools import partial
from typing import Any

from numba import cuda

type DeviceArray = Any

MAX_IDLE_BUFFERS = 2  # for each shape and dtype: a caller usually holds one result while it requests the next


def allocate_array(shape: tuple[int, ...], dtype: Any) -> DeviceArray:
    """Return an uninitialized device array. It is column-major, so that writes by adjacent threads coalesce."""
    return cuda.device_array(shape, dtype, order="F")


def create_view(array: DeviceArray, shape: tuple[int, ...], strides: tuple[int, ...], owner: object) -> DeviceArray:
    """Return a view of the memory of `array`. The view, and every view of it, keeps `owner` alive."""
    return cuda.from_cuda_array_interface(array.__cuda_array_interface__ | {"shape": shape, "strides": strides}, owner)


class _Lease:
    """The owner of a pooled buffer's views."""


class ArrayPool:
    """Device arrays whose memory is reused once nothing refers to them."""

    def __init__(self) -> None:
        self._idle_buffers: defaultdict[Any, deque[DeviceArray]] = defaultdict(partial(deque, maxlen=MAX_IDLE_BUFFERS))

    def acquire_array(self, shape: tuple[int, ...], dtype: Any) -> DeviceArray:
        """Return an uninitialized column-major array that shares memory with no other live array."""
        idle_buffers, lease = self._idle_buffers[shape, dtype], _Lease()
        buffer = idle_buffers.pop() if idle_buffers else allocate_array(shape, dtype)
        weakref.finalize(lease, idle_buffers.append, buffer)
        return create_view(buffer, shape, buffer.strides, lease)
