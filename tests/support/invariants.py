"""Invariants of every state of every game, under any rules.

These functions run in the bounds-checked process, where an invalid index raises `IndexError`.
"""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import raskoll_env as rk

MAX_STEPS = 50_000
SCRIPTED_SHARE = np.array([0, 0, 0, 0.5, 0.9, 1])  # fraction of scripted decisions in each slot
SPOT_CHECK_RATE = 0.002  # probability of fully checking a state whose action groups were seen before
LONG_GAME_STEPS = 1000  # beyond this length the spot-check rate decays


def play_and_hash_games(name, rules, seed, check_invariants):
    """Play one game in each slot to its end, and return a hash of all the batch's outputs."""
    batch = rk.Batch(name, len(SCRIPTED_SHARE), rules, seed, autoreset=False)
    policy = _MixedPolicy(batch, seed)
    checker = _InvariantChecker(batch, seed) if check_invariants else None
    digest = hashlib.sha256()
    for step_index in range(MAX_STEPS):
        # The scripted bot would take minutes in a long game on a large board.
        actions = policy.choose_actions(use_scripted_bot=step_index < 300 or step_index % 50 == 0)
        if checker:
            checker.step(actions, policy.action_groups)
        else:
            batch.step(actions)
        for array in (batch.obs, batch.mask, batch.player, batch.rewards, batch.done):
            digest.update(array.tobytes())
        if batch.done.all():
            return digest.hexdigest()
    raise AssertionError(f"a game has not ended after {MAX_STEPS:,} steps")


class _MixedPolicy:
    """Mixes scripted and random actions. Sampling is uniform over action groups, since most actions are moves."""

    def __init__(self, batch, seed):
        self.batch, self.rng = batch, np.random.default_rng(seed)
        ruleset = batch.game(0).ruleset
        group_sizes = [len(action_group.names) for action_group in ruleset.spec.list_action_groups(ruleset.rules)]
        self.action_groups = np.repeat(np.arange(len(group_sizes)), group_sizes)

    def choose_actions(self, use_scripted_bot):
        batch, rng = self.batch, self.rng
        group_priorities = rng.integers(1, 1000, batch.mask.shape)[:, self.action_groups]
        actions = ((group_priorities + rng.random(batch.mask.shape)) * batch.mask).argmax(axis=1)
        actions[0] = batch.sample()[0]
        if not use_scripted_bot:
            return actions
        scripted_actions = batch.scripted()
        assert batch.mask[np.arange(len(batch)), scripted_actions].all(), "the bot chose an illegal action"
        return np.where(rng.random(len(batch)) < SCRIPTED_SHARE, scripted_actions, actions)


class _InvariantChecker:
    """Steps a batch and a `Game` for each slot in lockstep, and checks both."""

    def __init__(self, batch, seed):
        self.batch, self.rng = batch, np.random.default_rng(seed)
        ruleset = batch.game(0).ruleset
        name, rules = ruleset.spec.name, ruleset.rules
        self.games = [rk.Game(name, rules, seed, slot=slot_index) for slot_index in range(len(batch))]
        self.layout = ruleset.layout
        self.seen_keys, self.step_count = set(), 0

    def step(self, actions, action_groups):
        batch = self.batch
        live_slots = np.flatnonzero(~batch.done)
        self.step_count += 1
        for slot_index in live_slots:
            game, action = self.games[slot_index], int(actions[slot_index])
            state_key = frozenset(action_groups[batch.mask[slot_index]].tolist())
            if self._is_new(state_key) | self._is_new(action_groups[action]):
                assert batch.game(slot_index) == game, "the batch and the single game differ"
                assert np.array_equal(batch.obs[slot_index], game.observe())
                assert np.array_equal(batch.mask[slot_index], game.action_mask())
                check_position(game)
                check_outcomes(game, action)
            elif self.rng.random() < SPOT_CHECK_RATE * min(LONG_GAME_STEPS / self.step_count, 1):
                check_position(game)
            game.step(action)
        batch.step(actions)

        check_batch(batch, self.layout)
        for seat in range(batch.num_players):
            check_bounds(batch.observe(seat), self.layout)
        final_rewards = np.zeros_like(batch.rewards)
        for slot_index in live_slots:
            game = self.games[slot_index]
            assert (game.done, game.player) == (batch.done[slot_index], batch.player[slot_index])
            if game.done:
                final_rewards[slot_index] = game.returns
                check_position(game)
        assert np.array_equal(batch.rewards, final_rewards), "the rewards are not the returns, paid once"

    def _is_new(self, state_key):
        is_new = state_key not in self.seen_keys
        self.seen_keys.add(state_key)
        return is_new


def check_bounds(observations, layout):
    is_out_of_bounds = (observations.min(axis=0) < layout.low) | (observations.max(axis=0) > layout.high)
    assert not is_out_of_bounds.any(), f"{layout.features[is_out_of_bounds.nonzero()[-1][0]]} is out of bounds"


def check_batch(batch, layout):
    """Assert the invariants that are cheap enough for every slot after every step."""
    assert batch.mask.any(axis=1).all(), "a game has no legal action"
    assert 0 <= batch.player.min() <= batch.player.max() < batch.num_players, "no such seat"
    check_bounds(batch.obs, layout)
    final_rewards = batch.rewards[batch.done]
    assert np.count_nonzero(final_rewards) == np.count_nonzero(batch.rewards), "a live game has a nonzero reward"
    assert (abs(final_rewards.sum(axis=1)) < 1e-6).all(), "the rewards do not sum to zero"
    assert (abs(final_rewards) <= 1).all(), "a reward is out of bounds"


def check_position(game):
    _check_mask(game)
    _check_round_trips(game)
    _check_views(game)
    assert abs(game.estimate()).max() <= 1
    assert all(map(str, [game, *game.events]))
    if game.done:
        sides = game.ruleset.rules.sides
        by_side = set(zip(sides, game.returns, strict=True))
        assert len(by_side) == len(set(sides)), "allies do not share their result"
    else:
        _check_dice_are_hidden(game)
        _check_hands_are_hidden(game)


def _check_mask(game):
    legal_actions = game.legal_actions()
    assert bool(legal_actions) != game.done, "a game must have a legal action exactly when it is live"
    ruleset = game.ruleset
    accepted_actions = []
    for action in range(-1, ruleset.action_count + 1):
        game_copy = game.copy()
        try:
            game_copy.step(action)
        except ValueError:
            assert game_copy == game, f"refusing action {action} changed the game"
        else:
            accepted_actions.append(action)
    assert accepted_actions == legal_actions, "an action is accepted exactly when the mask allows it"


def _check_round_trips(game):
    position = json.loads(json.dumps(game.position()))
    assert rk.Game(game.name, game.ruleset.rules, position=position).key() == game.key(), position
    with TemporaryDirectory() as directory:
        game.save(path := Path(directory, "game.json"))
        loaded_game = rk.Game.load(path)
    assert loaded_game == game, position
    assert loaded_game.legal_actions() == game.legal_actions(), position


def _check_views(game):
    for observation_style in game.ruleset.spec.observation_styles:
        styled_game = rk.Game(game.name, game.ruleset.rules, position=game.position(), observation=observation_style)
        layout = styled_game.ruleset.layout
        for seat in range(game.num_players):
            check_bounds(styled_game.observe(seat)[None], layout)
            assert abs(styled_game.features(seat)).max() <= 1


class _RecordingAgent:
    """An agent that records everything that its view and a fork of it reveal."""

    def act(self, view):
        fork = view.fork(seed=1)
        self.observations = [view.features, view.mask, view.player]
        for _ in range(12):
            fork.step(fork.sample())
            self.observations.append(fork.obs.copy())
        return view.mask.argmax(axis=1)


def _check_dice_are_hidden(game):
    reseeded_game = rk.Game(game.name, game.ruleset.rules, game.seed + 1, game.position())
    assert reseeded_game.ask("scripted") == game.ask("scripted"), "the bot's choice depends on the dice"
    original_recorder, reseeded_recorder = _RecordingAgent(), _RecordingAgent()
    game.ask(original_recorder)
    reseeded_game.ask(reseeded_recorder)
    assert all(map(np.array_equal, original_recorder.observations, reseeded_recorder.observations)), (
        "a view depends on the dice"
    )


def _check_hands_are_hidden(game):
    """Determinization for a seat must not change anything that the seat receives."""
    forks = [game.fork(seat, seed=1) for seat in range(game.num_players)]
    for seat, fork in enumerate(forks):
        assert np.array_equal(fork.observe(seat), game.observe(seat)), "an observation leaks hidden information"
    current_player_fork = forks[game.player]
    assert current_player_fork.legal_actions() == game.legal_actions(), "the mask leaks hidden information"
    assert current_player_fork.ask("scripted") == game.ask("scripted"), "the bot's choice depends on hidden information"


def check_outcomes(game, action):
    try:
        outcomes = game.outcomes(action)
    except ValueError as error:
        if "sample them" in str(error):  # a random setup can have millions of outcomes
            return
        raise
    keys = [next_game.key() for _, next_game in outcomes]
    assert len(set(keys)) == len(keys), "equal outcomes are not merged"
    assert abs(sum(probability for probability, _ in outcomes) - 1) < 1e-9
    stepped_game = game.copy()
    stepped_game.step(action)
    assert stepped_game.key() in keys, "the position that a step reached is not among its outcomes"


def check_continued_play(game, step_count):
    """Check the position of a loaded `game`, then play up to `step_count` steps from it."""
    check_position(game)
    for step_index in range(step_count):
        if game.done:
            break
        assert game.legal_actions(), "a live game has no legal action"
        game.step(game.ask("scripted" if step_index % 3 == 0 else "random"))
        for seat in range(game.num_players):
            assert abs(game.features(seat)).max() <= 1, "a feature is out of bounds"


def render_and_simulate_replay(path):
    """Render every step of the replay at `path`, then simulate it and return the final game."""
    replay = rk.Replay.load(path)
    assert all([replay.format_matchup(), *(picture.svg() for picture in replay.pictures())])
    return replay.simulate()


def is_accepted_and_safe(create_game, *args):
    """Return whether `create_game(*args)` succeeds, and check its game. It may raise only `ValueError`."""
    try:
        game = create_game(*args)
    except ValueError:
        return False
    check_continued_play(game, step_count=40)
    return True
