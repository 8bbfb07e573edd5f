"""The statistics of finished games."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.kernel.batch_loops import FIRST_SEAT_ROW
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.event_counter import Int32Array
from raskoll_env.core.validation.arguments import Int64Array


class EpisodeSummary(NamedTuple):
    """How one game ended, its number of rounds, and its number of decisions by all seats."""

    ending: str
    rounds: int
    length: int

    @classmethod
    def from_state(cls, ruleset: Ruleset, states: NDArray[Any], slot: int) -> Self:
        """Summarize the game in `states[slot]`, which is a `State` record."""
        rounds, game_counts = ruleset.spec.summarize_outcomes(ruleset.rules, states["position"][slot : slot + 1])
        ending = max(game_counts, key=game_counts.__getitem__)
        return cls(ending, int(rounds), states["context"]["step_count"].item(slot))


class EpisodeStatistics(NamedTuple):
    """The result of `Batch.episode_statistics`. Each array has one row for each game.

    Attributes:
        slot: The slot in which the game was played, `int64`.
        ending: The name of the way in which it ended, as a string.
        rounds: The number of rounds, `int64`.
        length: The number of decisions by all seats, `int64`.
        event_counts: For each of `Batch.event_kinds`, the number of such events, `int64`.
        seat_event_counts: For each kind, `(games, players)` int64: the events that each seat's actions caused.
    """

    slot: Int64Array
    ending: NDArray[np.str_]
    rounds: Int64Array
    length: Int64Array
    event_counts: dict[str, Int64Array]
    seat_event_counts: dict[str, Int64Array]

    @classmethod
    def from_summaries(
        cls, slot: Int64Array, summaries: Sequence[EpisodeSummary], event_kinds: Sequence[str], counts: Int32Array
    ) -> Self:
        """Combine each game's item of `summaries` with its row of `counts`, which is as `EventCounter.counts`."""
        counts_by_kind = np.moveaxis(counts, -1, 0).astype(np.int64, order="C")
        return cls(
            slot=slot,
            ending=np.array([summary.ending for summary in summaries], np.str_),
            rounds=np.array([summary.rounds for summary in summaries], np.int64),
            length=np.array([summary.length for summary in summaries], np.int64),
            event_counts=dict(zip(event_kinds, counts_by_kind.sum(axis=-1), strict=True)),
            seat_event_counts=dict(zip(event_kinds, counts_by_kind[..., FIRST_SEAT_ROW:], strict=True)),
        )
