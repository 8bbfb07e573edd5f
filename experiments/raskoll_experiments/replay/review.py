"""The review of a recorded game: each seat's chance of winning at every step, its mistakes and its luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappush, heappushpop
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import raskoll_agents
from raskoll_agents.evaluation.luck import LuckMeter, has_expert
from raskoll_agents.value.agent import ValueAgent
from raskoll_env import Game, Replay
from raskoll_experiments.name_parsing import HUMAN_PLAYER

MAX_STEPS = 20_000
MAX_MISTAKE_COUNT = 5
MIN_MISTAKE_LOSS = 0.01  # smaller differences are within the error of the coach's estimates


class Move(NamedTuple):
    """An action's name, its label on the play page, and the deciding seat's chance of winning after it."""

    action: str
    label: str
    chance: float


class Mistake(NamedTuple):
    """The decision of step number `step`, from 1, in the position `game`."""

    step: int
    game: Game
    played: Move
    better: Move


class SeatSummary(NamedTuple):
    """One seat's game, in chances of winning. `start + luck + play` equals `result`.

    Attributes:
        name: The seat's name.
        player: The name of its player.
        start: Its chance at the first decision.
        result: Its share of the win, or its last chance if the game is unfinished.
        luck: The sum of what each roll added to its chance, beyond the roll's expectation.
        play: The rest of the change: all seats' decisions, and the coach's errors.
        lost: The sum, over its own decisions, of the best action's chance minus that of the action taken.
    """

    name: str
    player: str
    start: float
    result: float
    luck: float
    play: float
    lost: float

    @property
    def luck_share(self) -> float:
        """The size of `luck` as a share of the sizes of `luck` and `play`, from 0 to 1."""
        return abs(self.luck) / (abs(self.luck) + abs(self.play) or 1)


@dataclass(frozen=True)
class Review:
    """The result of `review_replay`.

    Attributes:
        game: The game's name.
        chances: Each seat's chance of winning at the start and after each step, of shape (steps + 1, seats).
        seats: A summary of each seat.
        reviewed_seats: The seats whose mistakes are listed.
        mistakes: Their worst decisions, worst first.
    """

    game: str
    chances: NDArray[np.float64]
    seats: Sequence[SeatSummary]
    reviewed_seats: Sequence[int]
    mistakes: Sequence[Mistake]

    def to_json(self) -> dict[str, Any]:
        """Return the review as JSON values. `docs/guides/coaching.md` defines the keys."""
        return {
            "chances": self.chances.round(4).tolist(),
            "seats": [summary._asdict() | {"luck_share": summary.luck_share} for summary in self.seats],
            "mistakes": [
                {"step": step, "seat": game.player, "played": played._asdict(), "better": better._asdict()}
                for step, game, played, better in self.mistakes
            ],
        }


def load_coach(game: str, name: str | None = None) -> ValueAgent:
    """Return the value agent `name` for `game`, by default its `expert`, or raise `ValueError`."""
    if name is None and not has_expert(game):
        raise ValueError(f"{game} has no expert to review with; name a run of --algorithm td as the coach")
    if not isinstance(coach := raskoll_agents.load(name or "expert", game), ValueAgent):
        raise ValueError(f"the coach must be expert or a run of --algorithm td, not {name!s:.200}")
    return coach


def _build_move(game: Game, action: int, action_values: NDArray[np.float32]) -> Move:
    name = game.action_name(action)
    control = game.ruleset.spec.controls.build_control(game.ruleset.rules, game.position(), name)
    return Move(name, control.label, float(action_values[action]))


def review_replay(replay: Replay, coach: ValueAgent | None = None, seats: Sequence[int] | None = None) -> Review:
    """Return the review of `replay`. Each decision is judged by what its seat could see at the time.

    Args:
        replay: The game, which need not be finished.
        coach: The agent whose estimates are used. The default is the game's `expert`.
        seats: The seats whose mistakes to list. The default is those of players named `human`, or else all.

    Raises:
        ValueError: If there is no coach, or the replay is too long, altered or of another version of its game.
    """
    if (step_count := len(replay.steps)) > MAX_STEPS:
        raise ValueError(f"a review covers at most {MAX_STEPS:,} steps, and this replay has {step_count:,}")
    replay.simulate()
    game, coach = replay.simulate(0), coach or load_coach(replay.game)
    if not len(replay.players) == len(replay.seats) == game.num_players:
        raise ValueError(f"the replay's players and seats must each have {game.num_players} entries")
    all_seats = range(game.num_players)
    seats = seats or [seat for seat in all_seats if replay.players[seat] == HUMAN_PLAYER] or all_seats
    luck_meter, chances = LuckMeter(coach.evaluator), [coach.win_probabilities(game.view())[0]]
    luck, losses = np.zeros((2, game.num_players))
    worst_decisions: list[tuple[float, int, Game, int, NDArray[np.float32]]] = []  # a min-heap by loss
    for step_number, recorded_step in enumerate(replay.steps, 1):
        previous_game, action = game.copy(), game.action_id(recorded_step.action)
        action_values = coach.action_values(previous_game.view())[0]
        loss = float(np.nanmax(action_values) - action_values[action])
        losses[game.player] += loss
        if game.player in seats and loss >= MIN_MISTAKE_LOSS:
            push_decision = heappush if len(worst_decisions) < MAX_MISTAKE_COUNT else heappushpop
            push_decision(worst_decisions, (loss, step_number, previous_game, action, action_values))
        game.step(action, recorded_step.forced or None)
        luck += luck_meter.measure_step(previous_game, action, game)
        chances.append(coach.win_probabilities(game.view())[0])

    mistakes = [
        Mistake(step, game, _build_move(game, action, values), _build_move(game, int(np.nanargmax(values)), values))
        for _, step, game, action, values in sorted(worst_decisions, reverse=True)
    ]
    seat_rows = np.column_stack([chances[0], chances[-1], luck, chances[-1] - chances[0] - luck, losses]).tolist()
    summaries = [SeatSummary(replay.seats[seat], replay.players[seat], *seat_rows[seat]) for seat in all_seats]
    return Review(replay.game, np.array(chances, np.float64), summaries, list(seats), mistakes)
