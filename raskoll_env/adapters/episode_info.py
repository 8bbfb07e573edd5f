"""`info["episode_statistics"]`, which every env reports on an episode's last step.

Its values are all numbers, because Tianshou's buffer rejects a string that only some steps have.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.kernel.batch_loops import FIRST_SEAT_ROW
from raskoll_env.core.runtime.episode_statistics import EpisodeSummary
from raskoll_env.core.runtime.event_counter import Int32Array
from raskoll_env.core.validation.arguments import Int64Array

STATISTICS_KEY = "episode_statistics"
FORFEIT_ENDING, TRUNCATION_ENDING = "forfeit", "truncation"  # the endings of games that are not over

type Info = dict[str, Any]


def build_episode_infos(
    summary: EpisodeSummary, event_kinds: tuple[str, ...], counts: Int32Array, seats: Iterable[int]
) -> list[Info]:
    """Return the statistics of one game for each of `seats`, from the game's row of `EventCounter.counts`."""
    # Most counts are 0, and copying a dict is several times faster than building one.
    total_counts = _get_zero_counts(event_kinds).copy()
    counts_by_row = [total_counts.copy() for _ in range(len(counts))]
    rows, kind_indices = counts.nonzero()
    for row, kind_index, count in zip(
        rows.tolist(), kind_indices.tolist(), counts[rows, kind_indices].tolist(), strict=True
    ):
        counts_by_row[row][event_kinds[kind_index]] = count
        total_counts[event_kinds[kind_index]] += count
    summary_info = summary._asdict() | {"ending": {summary.ending: 1}}
    return [
        {**summary_info, "event_counts": total_counts.copy(), "own_event_counts": counts_by_row[FIRST_SEAT_ROW + seat]}
        for seat in seats
    ]


def build_vector_episode_info(
    summaries: Sequence[EpisodeSummary],
    event_kinds: tuple[str, ...],
    counts: Int32Array,
    seats: Int64Array,
    is_present: NDArray[np.bool_],
) -> Info:
    """Return `build_episode_infos` for the envs that `is_present` selects, in the format of Gymnasium's vector envs."""
    (slot_indices,), env_count = is_present.nonzero(), len(is_present)
    rounds, lengths = np.zeros(env_count, np.int64), np.zeros(env_count, np.int64)
    total_counts = np.zeros((len(event_kinds), env_count), np.int32)
    own_counts = np.zeros((len(event_kinds), env_count), np.int32)
    ending_names, rounds[slot_indices], lengths[slot_indices] = zip(*summaries, strict=True)
    endings = {name: np.zeros(env_count, np.int64) for name in dict.fromkeys(ending_names)}
    for slot, name in zip(slot_indices.tolist(), ending_names, strict=True):
        endings[name][slot] = 1
    total_counts.T[slot_indices] = np.add.reduce(counts, axis=1, dtype=np.int32)
    own_counts.T[slot_indices] = counts[np.arange(len(seats)), FIRST_SEAT_ROW + seats]

    # A copy of the mask for each key would cost more than all the rest.
    key_mask = is_present.copy()
    kind_masks = dict.fromkeys(_list_mask_keys(event_kinds), key_mask)
    info = {
        "ending": endings | {f"_{name}": flags != 0 for name, flags in endings.items()},
        "rounds": rounds,
        "length": lengths,
        "event_counts": dict(zip(event_kinds, total_counts, strict=True)) | kind_masks,
        "own_event_counts": dict(zip(event_kinds, own_counts, strict=True)) | kind_masks,
    }
    return info | dict.fromkeys(_list_mask_keys(tuple(info)), key_mask)


@cache
def _get_zero_counts(event_kinds: tuple[str, ...]) -> dict[str, int]:
    return dict.fromkeys(event_kinds, 0)


@cache
def _list_mask_keys(keys: tuple[str, ...]) -> list[str]:
    return [f"_{key}" for key in keys]
