"""The memory check, which rejects an oversized allocation before the system kills the process for it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import psutil

BYTES_PER_GB = 1e9
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")

_UNLIMITED_BYTES = 2**60  # cgroup v1 reports "no limit" as a number near 2**63


class _CgroupLayout(NamedTuple):
    controller: str  # its name in `CGROUP_MEMBERSHIP_FILE`, and its subdirectory of `CGROUP_ROOT`
    limit_file: str
    usage_file: str
    page_cache_keys: tuple[str, ...]  # of `memory.stat`; the usage includes this memory, which is reclaimable


_CGROUP_V1 = _CgroupLayout(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_CGROUP_V2 = _CgroupLayout("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def check_memory(required_bytes: int, description: str, advice_text: str) -> None:
    """Raise `ValueError` unless this process can allocate `required_bytes` more.

    The message starts with `description`, which names the allocation, and ends with `advice_text`.
    """
    message = f"{description} needs about {required_bytes / BYTES_PER_GB:.1f} GB of memory"
    if required_bytes > (available_bytes := get_available_memory()):
        raise ValueError(f"{message}, and {available_bytes / BYTES_PER_GB:.1f} GB are free; {advice_text}")
    try:
        np.empty(required_bytes, np.uint8)  # tests the address-space limit without touching a page
    except MemoryError:
        raise ValueError(f"{message}, which is over this process's limit; {advice_text}") from None


def get_available_memory() -> int:
    """Return the bytes that are available both in the system and under every cgroup (container) limit."""
    available_bytes: int = psutil.virtual_memory().available
    for layout in (_CGROUP_V1, _CGROUP_V2):
        for directory in _iterate_cgroup_directories(layout.controller):
            with suppress(OSError, ValueError):  # the file is absent, or holds "max"
                if (limit_bytes := int((directory / layout.limit_file).read_text())) < _UNLIMITED_BYTES:
                    available_bytes = min(available_bytes, max(limit_bytes - _read_cgroup_usage(directory, layout), 0))
    return available_bytes


def _iterate_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup and its ancestors.

    A container may mount its own cgroup at the root, in which case only the last directory exists.
    """
    cgroup = PurePosixPath()
    with suppress(OSError, ValueError):
        for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                cgroup = PurePosixPath(path.lstrip("/"))
    yield from (CGROUP_ROOT / controller / ancestor for ancestor in (cgroup, *cgroup.parents))


def _read_cgroup_usage(directory: Path, layout: _CgroupLayout) -> int:
    usage_bytes = 0
    with suppress(OSError):  # some sandboxes provide only the limit
        usage_bytes = int((directory / layout.usage_file).read_text())
        memory_statistics = dict(line.split() for line in (directory / "memory.stat").read_text().splitlines())
        usage_bytes -= sum(int(memory_statistics.get(key, 0)) for key in layout.page_cache_keys)
    return usage_bytes
