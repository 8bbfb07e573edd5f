"""The thread settings of torch during training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def use_torch_threads(thread_count: int) -> Iterator[None]:
    """Set torch's thread count to `thread_count`, and flush denormals, within the context."""
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)  # a near-deterministic policy has many denormal gradients, which are slow
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous_thread_count)
