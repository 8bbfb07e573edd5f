"""The shared implementation of the single-agent envs: one learner seat in each of many games."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raskoll_env.adapters.episode_info import FORFEIT_ENDING, TRUNCATION_ENDING, Info, build_episode_infos
from raskoll_env.adapters.illegal_actions import IllegalActionHandler
from raskoll_env.adapters.options import SingleAgentOptions
from raskoll_env.adapters.rewards import build_shaping, compute_shaped_rewards
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.dice import mix_bits
from raskoll_env.core.kernel.legal_actions import IDLE_ACTION
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.rules.variants import expand_variants
from raskoll_env.core.runtime.action_recorder import ActionRecorder
from raskoll_env.core.runtime.engine import Engine, Float32Array, Int8Array
from raskoll_env.core.runtime.episode_statistics import EpisodeSummary
from raskoll_env.core.runtime.event_counter import Int32Array
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.runtime.results import compute_forfeit_returns, compute_win_shares
from raskoll_env.core.runtime.seating import CALLER_CONTROLLER, Seating
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array

type Seeds = int | Sequence[int | None] | None

_MAX_STEP_LIMIT = 2**62

_ONE_STEP = np.ones(1, np.int64)  # for a few slots, NumPy adds an array faster than it adds a scalar in place


class SingleAgentGames:
    """Games in which the opponents move inside `step` and `restart`, so that the learner always decides next.

    A game that ends before the learner's first decision allows action 0, and pays its return on that step.

    Args:
        game: The name of a registered game.
        num_envs: The number of slots, each of which holds one game.
        **options: The fields of `SingleAgentOptions`.

    Attributes:
        seats: `(num_envs,)` int64. The learner's seat.
        terminated: `(num_envs,)` bool. Whether the game is over or forfeited.
        results: `(num_envs,)` float32. The learner's return without shaping; 0 until the game terminates.
        illegal_action_flags: `(num_envs,)` bool. Whether the learner's last action was illegal.
        episode_lengths: `(num_envs,)` int64. The number of the learner's steps in the current game.
    """

    def __init__(self, game: str, num_envs: int, /, **options: Any) -> None:
        self.options = SingleAgentOptions(**options)
        self.engine = Engine.create_empty(
            game, num_envs, self.options.rules, self.options.observation, self.options.threads
        )
        self._configure_rules()
        self._configure_seats()
        if self.options.episode_statistics:
            self.engine.enable_event_counting()
        self._illegal_action_handler = IllegalActionHandler(self.options.on_illegal, self.engine.ruleset)
        self._shaping = build_shaping(self.options)
        self._step_limit = _MAX_STEP_LIMIT
        if (step_limit := self.options.max_episode_steps) not in (None, -1):
            self._step_limit = arguments.validate_integer(step_limit, "max_episode_steps", 1, _MAX_STEP_LIMIT)

        slot_count = len(self.engine)
        self.seats = np.zeros(slot_count, np.int64)
        self.terminated = np.zeros(slot_count, np.bool_)
        self.results = np.zeros(slot_count, np.float32)
        self.illegal_action_flags = np.zeros(slot_count, np.bool_)
        self.episode_lengths = np.zeros(slot_count, np.int64)
        self._potentials = np.zeros(slot_count, np.float32)
        self._seeds = np.zeros(slot_count, np.uint64)
        self._is_seeded = np.zeros(slot_count, np.bool_)  # by the caller
        self._is_ready = False
        self._recorder: ActionRecorder | None = None

    def _configure_rules(self) -> None:
        engine, options = self.engine, self.options
        game = engine.ruleset.spec.name
        if isinstance(options.rules, list | tuple):
            if options.vary:
                raise ValueError("vary requires a single value of rules, not a list")
            self.options = replace(
                options, rules=tuple(engine.get_slot_ruleset(slot).rules for slot in engine.all_slots)
            )
        else:
            self.options = replace(options, rules=engine.ruleset.rules.model_copy(deep=True))
        rule_variants = expand_variants(game, engine.ruleset.rules, options.vary) if options.vary else []
        self._variant_rows = engine.add_rulesets(
            [get_ruleset(game, rules, options.observation) for rules in rule_variants]
        )
        self._sides_by_rule_row = np.array([row.rules.sides for row in engine.rulesets], np.int8)

    def _configure_seats(self) -> None:
        seat, seat_count = self.options.seat, self.engine.ruleset.player_count
        self._fixed_seat = None if seat is None else arguments.validate_integer(seat, "seat", 0, seat_count - 1)
        self._seating = Seating(self.engine, [])
        # The controllers of each slot's next game, indexed by slot, the learner's seat and the controlled seat.
        self._next_controllers = np.full((len(self.engine), seat_count, seat_count), CALLER_CONTROLLER, np.int64)
        self.set_opponent(self.options.opponent, self.engine.all_slots)

    def set_opponent(self, opponent: Any, slot_indices: Int64Array) -> None:
        """Seat `opponent`, which is as in `SingleAgentOptions`, from the next game in each of `slot_indices`."""
        seat_count = self.engine.ruleset.player_count
        opponents = opponent if isinstance(opponent, list | tuple) else [opponent] * (seat_count - 1)
        if len(opponents) != seat_count - 1:
            raise ValueError(f"a list of opponents must have {seat_count - 1} items, not {len(opponents)}")
        controllers = self._seating.add_agents(opponents, self._next_controllers)
        self._next_controllers[slot_indices] = [
            [*controllers[:seat], CALLER_CONTROLLER, *controllers[seat:]] for seat in range(seat_count)
        ]
        self.options = replace(self.options, opponent=opponent)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """`(num_envs,)` bool. Whether the episode has reached `max_episode_steps`."""
        return self.episode_lengths >= self._step_limit

    def is_truncated(self, slot: int) -> bool:
        """Return `truncated[slot]`, without the cost of an array operation."""
        return self.episode_lengths.item(slot) >= self._step_limit

    def set_logging(self, enabled: bool) -> None:
        """Enable or disable logging of the events since the learner's last decision, which rendered frames show."""
        if enabled != (self._recorder is not None):
            self._recorder = ActionRecorder(self.engine) if enabled else None
            self._seating.on_actions = None if self._recorder is None else self._recorder.record_actions

    def reset(self, slot_indices: Int64Array, seeds: Seeds = None) -> None:
        """Apply `seeds` as `reseed` does, and start a game in each of `slot_indices`.

        A slot that the caller has never seeded gets a fresh seed, so that copies of this object play different games.
        """
        self.reseed(seeds, slot_indices)
        if len(unseeded_slots := slot_indices[~self._is_seeded[slot_indices]]):
            self._seeds[unseeded_slots] = seed = arguments.resolve_seed(None)
            self.engine.reseed_slots(seed, unseeded_slots)
        self.restart(slot_indices)

    def reseed(self, seeds: Seeds, slot_indices: Int64Array) -> None:
        """Seed `slot_indices`. `None` leaves a slot's random stream unchanged.

        A single seed gives each slot its own stream. In a list with one item per slot, each seed gives its slot the
        games of a single env with that seed.
        """
        engine = self.engine
        if isinstance(seeds, list | tuple):
            if len(seeds) != len(engine):
                raise ValueError(f"a list of seeds must have {len(engine)} items, not {len(seeds)}")
            slot_seeds = [None if seed is None else arguments.resolve_seed(seed) for seed in seeds]
            for slot in slot_indices:
                if (seed := slot_seeds[slot]) is not None:
                    engine.reseed_slots(seed, np.array([slot]), first_slot=-slot)
                    self._seeds[slot], self._is_seeded[slot] = seed, True
        elif seeds is not None:
            engine.reseed_slots(seed := arguments.resolve_seed(seeds), slot_indices)
            self._seeds[slot_indices], self._is_seeded[slot_indices] = seed, True

    def restart(self, slot_indices: Int64Array) -> None:
        """Start the next game of each slot's random stream, and play up to the learner's first decision."""
        engine = self.engine
        # The variant and the seat derive from the slot's stream, so they do not depend on the batch size.
        if len(self._variant_rows):
            slot_records = engine.slots[slot_indices]
            random_bits = mix_bits(slot_records["stream"] ^ slot_records["episode"].astype(np.uint64))
            engine.slots["rules"][slot_indices] = self._variant_rows[random_bits % np.uint64(len(self._variant_rows))]
        if self._recorder is not None:
            self._recorder.set_checkpoint(slot_indices, before_restart=True)
        engine.restart_slots(slot_indices)
        seats: Any = self._fixed_seat
        if seats is None:
            seats = engine.get_game_keys(slot_indices) % np.uint64(engine.ruleset.player_count)
        self.seats[slot_indices] = seats
        self.terminated[slot_indices] = self.illegal_action_flags[slot_indices] = False
        self.results[slot_indices] = self.episode_lengths[slot_indices] = 0
        self._seating.assign_seats(slot_indices, self._next_controllers[slot_indices, self.seats[slot_indices]])
        self._advance_games(slot_indices)
        if self._shaping is not None:
            self._potentials[slot_indices] = self._select_learner(engine.compute_potentials(slot_indices), slot_indices)

    def step(self, slot_indices: Int64Array, actions: Any) -> Float32Array:
        """Apply one of `actions` in each of `slot_indices`, none of which has terminated, and return the rewards."""
        self.require_reset()
        engine = self.engine
        actions = arguments.validate_integer_array(actions, "actions", len(slot_indices))
        if len(illegal_rows := engine.find_illegal_rows(slot_indices, actions)):
            self._advance_games(*self._resolve_illegal_actions(slot_indices, actions, illegal_rows))
        else:
            self.illegal_action_flags[slot_indices] = False
            self._advance_games(slot_indices, actions)
        self.episode_lengths[slot_indices] = self.episode_lengths[slot_indices] + _ONE_STEP
        if len(finished_slots := slot_indices[engine.over[slot_indices]]):
            self.terminated[finished_slots] = True
            self.results[finished_slots] = self._select_learner(engine.compute_scores(finished_slots), finished_slots)
        learner_returns = self.results[slot_indices]
        if self._shaping is None:
            return learner_returns
        previous_potentials = self._potentials[slot_indices]
        self._potentials[slot_indices] = potentials = self._select_learner(
            engine.compute_scores(slot_indices), slot_indices
        )
        return compute_shaped_rewards(
            self._shaping, learner_returns, previous_potentials, potentials, self.terminated[slot_indices]
        )

    def _resolve_illegal_actions(
        self, slot_indices: Int64Array, actions: Int64Array, illegal_rows: Int64Array
    ) -> tuple[Int64Array, Int64Array]:
        """Apply `on_illegal`, and return the slots that continue and their legal actions."""
        engine, illegal_slots, illegal_actions = self.engine, slot_indices[illegal_rows], actions[illegal_rows]
        index = (
            (illegal_actions < 0) | (illegal_actions >= engine.ruleset.action_count)
        ).argmax()  # out of range first
        replacement_actions = self._illegal_action_handler.resolve_action(
            illegal_actions[index],
            engine.build_illegal_action_error(illegal_slots[index], illegal_actions[index]),
            lambda: engine.choose_actions(illegal_slots, Bot.RANDOM),
        )
        self.illegal_action_flags[slot_indices] = False
        self.illegal_action_flags[illegal_slots] = True
        if replacement_actions is not None:
            actions[illegal_rows] = replacement_actions
            return slot_indices, actions
        self.terminated[illegal_slots] = True
        for slot, seat in zip(illegal_slots, self.seats[illegal_slots], strict=True):
            self.results[slot] = compute_forfeit_returns(self._get_sides(slot).tolist(), seat)[seat]
        return np.delete(slot_indices, illegal_rows), np.delete(actions, illegal_rows)

    def _advance_games(self, slot_indices: Int64Array, actions: Int64Array | None = None) -> None:
        if self._recorder is not None and actions is not None:
            self._recorder.set_checkpoint(slot_indices)
        # If an opponent raises, that opponent is still the deciding seat, so `step` must fail until the next reset.
        self._is_ready = False
        self._seating.advance_games(slot_indices, actions)
        self._is_ready = True

    def _select_learner(self, seat_values: NDArray[Any], slot_indices: Int64Array) -> NDArray[Any]:
        return seat_values[np.arange(len(slot_indices)), self.seats[slot_indices]]

    def _get_sides(self, slot_indices: Int64Array) -> Int8Array:
        return self._sides_by_rule_row[self.engine.slots["rules"][slot_indices]]  # type: ignore[no-any-return]

    def compute_win_shares(self, slot_indices: Int64Array) -> NDArray[np.float64]:
        """Return the learner's share of the win in each of `slot_indices`, whose games must be over."""
        seat_shares = compute_win_shares(self.engine.compute_scores(slot_indices), self._get_sides(slot_indices))
        return self._select_learner(seat_shares, slot_indices)

    def is_sole_winner(self, slot_indices: Int64Array) -> NDArray[np.bool_]:
        """Return whether each game of `slot_indices` is over with only the learner's side in first place."""
        return self.engine.over[slot_indices] & (self.compute_win_shares(slot_indices) == 1)  # type: ignore[no-any-return]

    def summarize_episodes(self, slot_indices: Int64Array) -> tuple[list[EpisodeSummary], Int32Array]:
        """Return `Engine.summarize_episodes` for terminated or truncated episodes, whose games need not be over."""
        summaries, counts = self.engine.summarize_episodes(slot_indices)
        for row, slot in enumerate(slot_indices.tolist()):
            if not self.engine.over[slot]:
                ending = FORFEIT_ENDING if self.terminated[slot] else TRUNCATION_ENDING
                summaries[row] = summaries[row]._replace(ending=ending)
        return summaries, counts

    def list_episode_infos(self, slot_indices: Int64Array) -> list[Info]:
        """Return `info["episode_statistics"]` for each of these terminated or truncated episodes."""
        event_kinds, seats = self.engine.ruleset.spec.event_kinds, self.seats[slot_indices].tolist()
        return [
            build_episode_infos(summary, event_kinds, counts, [seat])[0]
            for summary, counts, seat in zip(*self.summarize_episodes(slot_indices), seats, strict=True)
        ]

    def observe(self, slot_indices: Int64Array) -> tuple[Float32Array, Int8Array]:
        """Return new arrays of the learner's features and action masks in `slot_indices`."""
        self.require_reset()
        observations, masks = self.engine.observe_slots(slot_indices, self.seats[slot_indices])
        if np.count_nonzero(self.illegal_action_flags):  # a forfeited game is still live in the engine
            masks[self.terminated[slot_indices]] = np.arange(masks.shape[1]) == IDLE_ACTION
        return self.engine.compute_features(observations), masks

    def copy_game(self, slot: int) -> Game:
        """Return a copy of the game in `slot`."""
        self.require_reset()
        seed = int(self._seeds[slot])
        if self._recorder is not None:
            return self._recorder.copy_game(slot, seed)
        return Game.from_bytes(self.engine.get_slot_ruleset(slot), self.engine.raw_states[slot], seed)

    def require_reset(self) -> None:
        """Raise `RuntimeError` unless the learner decides next in every slot."""
        if not self._is_ready:
            raise RuntimeError("no game is in progress: call reset() first")
