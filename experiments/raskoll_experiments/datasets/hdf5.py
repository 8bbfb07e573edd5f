"""A writer for Minari's HDF5 layout.

Minari's own writer cannot compress, and is several times slower than h5py's low-level API.
"""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t, h5z
from minari import EpisodeMetadataCallback
from numpy.typing import NDArray

from raskoll_experiments.datasets.episodes import Episode

FILE_NAME = "main_data.hdf5"
MAX_CHUNK_ROWS = 1024
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_episodes(directory: Path, episodes: Iterable[Episode]) -> None:
    """Write `episodes` to the HDF5 file in `directory`. The same episodes give the same bytes."""
    with (
        _translate_disk_full_error(),
        # Given a path instead of an open file, HDF5 crashes the process when the disk is full.
        (directory / FILE_NAME).open("w+b") as raw_file,
        h5py.File(raw_file, "w", libver=("v110", "v110"), rdcc_nbytes=0) as hdf5_file,
    ):
        for episode_index, episode in enumerate(episodes):
            _write_episode(hdf5_file.id, episode_index, episode)


@contextmanager
def _translate_disk_full_error() -> Iterator[None]:
    """Raise a full-disk `OSError` instead of the secondary error that h5py raises as it closes the file."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, OSError) and cause.errno in DISK_FULL_ERRNOS:
                raise OSError(f"cannot write the dataset: {cause.strerror}") from None
            cause = cause.__context__
        raise


def _write_episode(file_id: Any, episode_index: int, episode: Episode) -> None:
    step_count = len(episode.actions)
    terminations = np.arange(step_count) == step_count - 1
    rewards = np.where(terminations, episode.final_reward, 0.0)
    episode_group = h5g.create(file_id, b"episode_%d" % episode_index, gcpl=_get_creation_properties(h5p.GROUP_CREATE))
    for name, attribute_value in (("id", episode_index), ("seed", episode.seed), ("total_steps", step_count)):
        _write_attribute(episode_group, name, np.array(attribute_value, np.int64))
    for name, statistic in EpisodeMetadataCallback()({"rewards": rewards}).items():
        _write_attribute(episode_group, name, np.array(statistic, np.float64))
    _write_array(episode_group, b"observations", episode.features)
    _write_array(episode_group, b"actions", episode.actions)
    _write_array(episode_group, b"rewards", rewards)
    _write_array(episode_group, b"terminations", terminations)
    _write_array(episode_group, b"truncations", np.zeros_like(terminations))
    infos_group = h5g.create(episode_group, b"infos", gcpl=_get_creation_properties(h5p.GROUP_CREATE))
    _write_array(infos_group, b"action_mask", episode.masks)
    _write_array(infos_group, b"seat", np.full(step_count + 1, episode.seat, np.int8))


def _write_attribute(group: Any, name: str, scalar: NDArray[Any]) -> None:
    hdf5_type = _get_hdf5_type(scalar.dtype)
    h5a.create(group, name.encode(), hdf5_type, h5s.create(h5s.SCALAR)).write(scalar, hdf5_type)


def _write_array(group: Any, name: bytes, array: NDArray[Any]) -> None:
    creation_properties = _get_creation_properties(h5p.DATASET_CREATE)
    if array.ndim > 1:  # consecutive rows are similar, so the fastest filter compresses well
        creation_properties = creation_properties.copy()
        creation_properties.set_chunk((min(len(array), MAX_CHUNK_ROWS), *array.shape[1:]))
        creation_properties.set_filter(h5z.FILTER_LZF, h5z.FLAG_OPTIONAL)
    hdf5_type = _get_hdf5_type(array.dtype)
    dataset = h5d.create(group, name, hdf5_type, h5s.create_simple(array.shape), creation_properties)
    dataset.write(h5s.ALL, h5s.ALL, array, hdf5_type)
    dataset.close()  # closing flushes, and the garbage collector would swallow a full-disk error


@cache
def _get_creation_properties(property_class: Any) -> Any:
    """Return a property list that disables timestamps, so that the output is reproducible."""
    creation_properties = h5p.create(property_class)
    creation_properties.set_obj_track_times(False)
    return creation_properties


@cache
def _get_hdf5_type(dtype: np.dtype[Any]) -> Any:
    return h5t.py_create(dtype, logical=True)
