"""Matches: many games between the same agents."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import raskoll_env as rk
from raskoll_agents.evaluation.luck import LuckArray, LuckTracker, load_evaluator
from raskoll_agents.evaluation.recording import MatchRecorder, ReplayDirectory
from raskoll_agents.evaluation.scores import Score, ScoreTally
from raskoll_agents.registry import AgentLike, resolve_named_agent, resolve_rules
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.runtime.engine import ActionCallback, Engine, Float32Array
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.runtime.seating import Seating
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array

BATCH_SIZE = 2048  # game n of a match is episode n // BATCH_SIZE of slot n % BATCH_SIZE
MAX_GAMES = 10**9


@dataclass(frozen=True)
class FinishedBatch:
    """A batch of games that have just ended. The next batch overwrites their states in `engine`.

    `rk.Game(game, rules, seed, slot=slot, episode=episode)` restarts one of them with the same dice.
    """

    engine: Engine
    seed: int
    episode: int
    slot_indices: Int64Array  # (games,)
    agent_indices: Int64Array  # (games, seats): the index of the agent in each seat
    returns: Float32Array  # (games, seats)
    luck: LuckArray | None = None  # (games, seats): what the dice added to each share of the win, if measured


@dataclass(frozen=True)
class MatchResult:
    """The result of `match`.

    Attributes:
        game: The game's name.
        seed: The seed that reproduces the match.
        games: The number of games played.
        fixed_seats: Whether the agents kept their seats.
        draw_rate: The fraction of the games that were drawn.
        mean_rounds: The mean length of a game, in rounds.
        endings: The fraction of the games with each ending, most frequent first.
        agents: The score of each agent, in the order given. With `luck_adjusted` each is a `LuckAdjustedScore`.
        seats: The score of each seat, likewise.
    """

    game: str
    seed: int
    games: int
    fixed_seats: bool
    draw_rate: float
    mean_rounds: float
    endings: dict[str, float]
    agents: list[Score]
    seats: list[Score]


def match(
    game: str,
    agents: Sequence[AgentLike],
    games: int = 1000,
    *,
    rules: RulesLike = None,
    seed: int | None = None,
    fixed_seats: bool = False,
    threads: int | None = None,
    on_heat: Callable[[FinishedBatch], None] = lambda batch: None,
    record: PathLike | None = None,
    on_replay: Callable[[Path], None] = lambda path: None,
    luck_adjusted: bool = False,
    value: AgentLike | None = None,
) -> MatchResult:
    """Play a match. Every game is played to its end, so short games are not overrepresented.

    Args:
        game: The game's name.
        agents: An agent or an agent's name for each seat.
        games: The number of games.
        rules: The rules. The default is those of the first run directory in `agents`, else the rulebook's.
        seed: The seed of the dice. By default one is drawn.
        fixed_seats: Keep each agent in its seat. By default they rotate by one seat each game.
        threads: The thread count, which does not affect the result. By default it adapts, up to one for each core.
        on_heat: Called after each batch of up to 2,048 games.
        record: A directory in which to write a replay of each game.
        on_replay: Called with the path of each replay.
        luck_adjusted: Also estimate each score from the results minus the luck of the dice. The games are the same.
        value: The value agent whose network measures luck. The default is `expert`, or else the first value agent in
            `agents`.

    Returns:
        The scores of the agents and of the seats, with statistics of the games.

    Raises:
        ValueError: An argument is invalid, or an agent takes an illegal action.
    """
    rules = resolve_rules(game, agents, rules)
    games = arguments.validate_integer(games, "games", 1, MAX_GAMES)
    seed = arguments.resolve_seed(seed)
    if value is not None and not luck_adjusted:
        raise ValueError("value names the network that measures luck, so it needs luck_adjusted")
    if len(agents) != rules.seats:
        error_hint = "; the rule `players` sets how many" if "players" in rules.get_shape_keys() else ""
        raise ValueError(f"{game} needs {rules.seats} agents, one a seat, not {len(agents)}{error_hint}")
    agent_names, loaded_agents = zip(*(resolve_named_agent(agent, game, rules) for agent in agents), strict=True)
    engine = Engine.create_empty(game, min(games, BATCH_SIZE), rules, "vector", threads)
    luck_tracker = LuckTracker(engine, load_evaluator(game, value, loaded_agents)) if luck_adjusted else None
    replay_directory = None if record is None else ReplayDirectory(record, game)
    recorder = MatchRecorder(engine)
    player = _BatchPlayer(engine, loaded_agents, luck_tracker, None if record is None else recorder.record_actions)

    agent_tally = ScoreTally(agent_names, rules.seats)
    seat_tally = ScoreTally([f"player_{seat}" for seat in range(rules.seats)], rules.seats)
    draw_count, round_count, ending_counts = 0, 0, Counter[str]()
    for batch in player.play_match(games, seed, fixed_seats):
        win_shares = compute_win_shares(batch.returns, rules.sides)
        rotations, by_agent = batch.agent_indices[:, 0], (batch.slot_indices[:, None], batch.agent_indices.argsort())
        agent_tally.add_games(rotations, win_shares[by_agent], None if batch.luck is None else batch.luck[by_agent])
        seat_tally.add_games(rotations, win_shares, batch.luck)
        draw_count += int((win_shares.max(axis=1) < 1).sum())
        outcome_summary = engine.ruleset.spec.summarize_outcomes(rules, engine.positions[: len(batch.slot_indices)])
        round_count += outcome_summary.rounds
        ending_counts.update(outcome_summary.endings)
        on_heat(batch)
        if replay_directory is not None:
            for slot, agent_indices in zip(batch.slot_indices.tolist(), batch.agent_indices, strict=True):
                seat_names = [agent_names[index] for index in agent_indices]
                on_replay(replay_directory.write_replay(recorder.pop_replay(seed, slot, batch.episode, seat_names)))
    return MatchResult(
        game=game,
        seed=seed,
        games=games,
        fixed_seats=fixed_seats,
        draw_rate=draw_count / games,
        mean_rounds=round_count / games,
        endings={ending: ending_count / games for ending, ending_count in ending_counts.most_common()},
        agents=agent_tally.list_scores(),
        seats=seat_tally.list_scores(),
    )


def play_rotations(
    game: str,
    agents: Sequence[AgentLike],
    lineups: Int64Array,
    rules: RulesLike,
    seed: int,
    value: AgentLike | None = None,
) -> Iterator[FinishedBatch]:
    """Play each lineup in every rotation of the seats with the same dice, as in duplicate bridge.

    Args:
        game: The game's name.
        agents: Agents or their names.
        lineups: Indices into `agents`, of shape (deals, seats).
        rules: The rules, or `None` as in `match`.
        seed: The seed of the dice.
        value: A value agent with which to measure each game's luck, if any.

    Yields:
        The finished games of each rotation, played on the calling thread.
    """
    rules = resolve_rules(game, agents, rules)
    engine = Engine.create_empty(game, len(lineups), rules, "vector", thread_count=1)
    luck_tracker = None if value is None else LuckTracker(engine, load_evaluator(game, value))
    player = _BatchPlayer(engine, [resolve_named_agent(agent, game, rules)[1] for agent in agents], luck_tracker)
    for rotation in range(rules.seats):
        engine.reseed_slots(seed)
        yield player.play_batch(seed, 0, np.roll(lineups, rotation, axis=1))


class _BatchPlayer:
    """Plays batches of games in `engine`, and reports each action to `luck_tracker` and `on_actions`, if given."""

    def __init__(
        self,
        engine: Engine,
        agents: Sequence[rk.Agent],
        luck_tracker: LuckTracker | None,
        on_actions: ActionCallback | None = None,
    ) -> None:
        self._engine, self._luck_tracker = engine, luck_tracker
        record_luck = None if luck_tracker is None else luck_tracker.record_actions
        self._callbacks = [callback for callback in (record_luck, on_actions) if callback is not None]
        self._seating = Seating(engine, agents, self._report_actions if self._callbacks else None)

    def play_match(self, game_count: int, seed: int, fixed_seats: bool) -> Iterator[FinishedBatch]:
        """Yield the games of a match, `BATCH_SIZE` at a time."""
        seats = np.arange(self._engine.ruleset.player_count)
        self._engine.reseed_slots(seed)
        for episode, first_game in enumerate(range(0, game_count, BATCH_SIZE)):
            slot_indices = self._engine.all_slots[: game_count - first_game]
            rotations = np.zeros_like(slot_indices) if fixed_seats else first_game + slot_indices
            yield self.play_batch(seed, episode, (seats + rotations[:, None]) % len(seats))

    def play_batch(self, seed: int, episode: int, agent_indices: Int64Array) -> FinishedBatch:
        """Play the next game in one slot for each row of `agent_indices`."""
        engine, luck_tracker = self._engine, self._luck_tracker
        slot_indices = engine.all_slots[: len(agent_indices)]
        engine.restart_slots(slot_indices)
        if luck_tracker is not None:
            luck_tracker.record_starts(slot_indices)
        self._seating.assign_seats(slot_indices, agent_indices)
        self._seating.advance_games(slot_indices)
        luck = None if luck_tracker is None else luck_tracker.total_luck[slot_indices]
        return FinishedBatch(
            engine, seed, episode, slot_indices, agent_indices, engine.compute_scores(slot_indices), luck
        )

    def _report_actions(self, slot_indices: Int64Array, actions: Int64Array) -> None:
        for callback in self._callbacks:
            callback(slot_indices, actions)
