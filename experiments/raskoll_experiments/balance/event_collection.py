"""Playing a batch of games one decision at a time, and collecting their events."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_agents.evaluation.luck import LuckArray, LuckTracker
from raskoll_agents.value.network import PositionEvaluator
from raskoll_env.core.runtime.engine import Engine, Float32Array
from raskoll_env.core.validation.arguments import Int64Array

type Array = NDArray[Any]
type Columns = dict[str, Array]
type EventFormats = Mapping[Any, tuple[str, str]]  # by event type: space-separated detail names, and commentary

STAGE_FRACTIONS = {"quarter": 0.25, "half": 0.5, "three_quarters": 0.75}  # of a game's decisions


class EventTable:
    """The events of many games, in chronological order.

    Args:
        event_formats: The names of each event type's details.
        game_count: The number of games.
        game_indices: Each event's game, shape (events,).
        event_types: Each event's type, shape (events,).
        details: Each event's details, shape (events, details).
    """

    def __init__(
        self, event_formats: EventFormats, game_count: int, game_indices: Int64Array, event_types: Array, details: Array
    ) -> None:
        self._event_formats, self._game_count = event_formats, game_count
        self._game_indices, self._event_types, self._details = game_indices, event_types, details
        self._columns_by_type: dict[int, Columns] = {}

    def select_events(self, event_type: int) -> Columns:
        """Return a column for each detail of the events of one type, with their `game_index` and `event_index`."""
        if event_type not in self._columns_by_type:
            event_indices = np.flatnonzero(self._event_types == event_type)
            details = zip(self._event_formats[event_type][0].split(), self._details[event_indices].T, strict=False)
            columns = dict(details, game_index=self._game_indices[event_indices], event_index=event_indices)
            self._columns_by_type[event_type] = columns
        return self._columns_by_type[event_type]

    def get_first_details(self, event_type: int, detail_name: str) -> Int64Array:
        """Return a detail of each game's first event of `event_type`, or -1 for a game without one."""
        events, detail_values = self.select_events(event_type), np.full(self._game_count, -1)
        game_indices, first_rows = np.unique(events["game_index"], return_index=True)
        detail_values[game_indices] = events[detail_name][first_rows]
        return detail_values

    def find_preceding_rows(
        self, events: Columns, candidate_events: Columns, get_key: Callable[[Columns], Array]
    ) -> Int64Array:
        """Return the row of the latest earlier candidate with the same `get_key`, for each event that has one."""
        if not len(candidate_events["event_index"]):
            return np.zeros(0, np.int64)
        event_count = len(self._event_types)
        sort_keys = get_key(candidate_events) * event_count + candidate_events["event_index"]
        sort_order = np.argsort(sort_keys)
        preceding_ranks = (
            np.searchsorted(sort_keys[sort_order], get_key(events) * event_count + events["event_index"]) - 1
        )
        has_match = (preceding_ranks >= 0) & (get_key(candidate_events)[sort_order[preceding_ranks]] == get_key(events))
        return sort_order[preceding_ranks[has_match]]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class RecordedGames:
    """Finished games, with one row for each.

    Attributes:
        initial_positions: The position records once teams or builds were final.
        final_positions: The terminal position records.
        returns: Shape (games, seats).
        potentials: The game's heuristic potential at each of `STAGE_FRACTIONS`, shape (games, stages, seats).
        events: The events of all the games.
        decision_counts: The number of decisions in each game.
        actions: The actions of all the games, concatenated in game order.
        luck: The luck of the steps after the teams and the first mover were known, shape (games, seats), if measured.
            Its mean is 0 given anything that was decided before, so a factor that the dice assigned keeps its effect.
    """

    initial_positions: Array
    final_positions: Array
    returns: Float32Array
    potentials: Float32Array
    events: EventTable
    decision_counts: Int64Array
    actions: NDArray[np.uint8]
    luck: LuckArray | None

    def __len__(self) -> int:
        return len(self.final_positions)


def record_games(
    engine: Engine,
    choose_actions: Callable[[Int64Array], Int64Array],
    is_setup_complete: Callable[[Array], Array],
    event_formats: EventFormats,
    first_move_event_types: Collection[int] = (),
    luck_evaluator: PositionEvaluator | None = None,
) -> RecordedGames:
    """Play the next game in every slot.

    Args:
        engine: The games.
        choose_actions: Maps slot indices to their actions.
        is_setup_complete: Maps position records to whether their teams are final.
        event_formats: The names of each event type's details.
        first_move_event_types: The events that reveal the first mover, unless the end of the setup does.
        luck_evaluator: The value function with which to measure luck, if any.
    """
    active_slots = engine.all_slots
    event_chunks = [engine.restart_with_events(active_slots)]
    initial_positions, setup_slots = engine.copy_positions(active_slots), active_slots
    actions_by_step, potentials_by_step = [], []
    decision_counts = np.zeros(len(engine), np.int64)
    luck_tracker = None if luck_evaluator is None else LuckTracker(engine, luck_evaluator)
    has_first_mover = np.full(len(engine), not first_move_event_types)
    while len(active_slots):
        if len(setup_slots):
            positions = engine.copy_positions(setup_slots)
            initial_positions[setup_slots] = positions
            setup_slots = setup_slots[~(is_setup_complete(positions) | engine.over[setup_slots])]
        potentials_by_step.append(np.zeros((len(engine), engine.ruleset.player_count), np.float32))
        potentials_by_step[-1][active_slots] = engine.compute_scores(active_slots)
        actions_by_step.append(np.zeros(len(engine), np.uint8))
        if len(active_slots := active_slots[~engine.over[active_slots]]):
            actions_by_step[-1][active_slots] = actions = choose_actions(active_slots)
            decision_counts[active_slots] += 1
            event_chunks.append(engine.step_with_events(active_slots, actions))
            if luck_tracker is not None:
                earlier_events = event_chunks[-2]
                is_first_move = np.isin(earlier_events.event_types, list(first_move_event_types))
                has_first_mover[earlier_events.slot_indices[is_first_move]] = True
                luck_tracker.record_actions(active_slots, actions)
                luck_tracker.total_luck[setup_slots] = luck_tracker.total_luck[~has_first_mover] = 0
    stage_steps = (decision_counts[:, None] * list(STAGE_FRACTIONS.values())).astype(np.int64)
    return RecordedGames(
        initial_positions=initial_positions,
        final_positions=engine.copy_positions(engine.all_slots),
        returns=engine.compute_scores(engine.all_slots),
        potentials=np.array(potentials_by_step)[stage_steps, engine.all_slots[:, None]],
        events=EventTable(event_formats, len(engine), *map(np.concatenate, zip(*event_chunks, strict=True))),
        decision_counts=decision_counts,
        actions=np.array(actions_by_step).T[np.arange(len(actions_by_step)) < decision_counts[:, None]],
        luck=None if luck_tracker is None else luck_tracker.total_luck,
    )
