import numpy as np
import pytest

import raskoll_env as rk
from tests.support.random_rules import generate_extreme_rules, generate_random_rules

SLOT_COUNT = 4


@pytest.fixture
def batch(game_name):
    """A batch after 50 random steps."""
    return step_randomly(rk.Batch(game_name, SLOT_COUNT), 50)


def step_randomly(batch, step_count):
    for _ in range(step_count):
        batch.step(batch.sample())
    return batch


def serialize_batch(batch):
    output_arrays = batch.obs, batch.mask, batch.player, batch.rewards, batch.done, batch.states()._raw_states
    return [array.tobytes() for array in output_arrays]


def get_position_keys(batch):
    return [batch.game(slot_index).key() for slot_index in range(len(batch))]


def play_until_first_done(batch):
    while not batch.done.any():
        batch.step(batch.scripted())
    return batch.done.argmax()


def test_autoreset_returns_rewards_and_next_game_in_one_step(game_name):
    batch, manual_reset_batch = (rk.Batch(game_name, SLOT_COUNT, autoreset=autoreset) for autoreset in (True, False))
    slot_index = play_until_first_done(batch)
    assert play_until_first_done(manual_reset_batch) == slot_index
    assert tuple(batch.rewards[slot_index]) == manual_reset_batch.game(slot_index).returns
    next_game = rk.Game(game_name, seed=0, slot=slot_index, episode=1)
    assert batch.game(slot_index) == next_game
    assert np.array_equal(batch.obs[slot_index], next_game.observe())


def test_finished_game_ignores_actions_without_autoreset(game_name):
    batch = rk.Batch(game_name, SLOT_COUNT, autoreset=False)
    slot_index = play_until_first_done(batch)
    final_game, actions = batch.game(slot_index), batch.sample()
    actions[slot_index] = -(2**40)
    batch.step(actions)
    assert (batch.game(slot_index), batch.done[slot_index]) == (final_game, True)
    assert not batch.rewards[slot_index].any()
    assert batch.mask[slot_index].nonzero()[0].tolist() == [0]
    batch.reset(batch.done)
    assert not batch.done.any()


def test_reset_affects_only_selected_slots(batch):
    initial_keys = get_position_keys(batch)
    batch.reset([1, 3])
    assert [key in initial_keys for key in get_position_keys(batch)] == [True, False, True, False]


def test_batch_observations_match_single_games(game_and_style):
    name, observation_style = game_and_style
    batch = step_randomly(rk.Batch(name, SLOT_COUNT, observation=observation_style), 50)
    seats = np.arange(SLOT_COUNT) % batch.num_players
    for slot_index, seat in enumerate(seats):
        game = batch.game(slot_index)
        assert np.array_equal(batch.features()[slot_index], game.features())
        assert np.array_equal(batch.observe(seats)[slot_index], game.observe(seat))
        assert np.array_equal(batch.features(seat)[slot_index], game.features(seat))


def test_slots_use_their_own_rules(game_name):
    slot_rules = [generate_random_rules(game_name, seed, vary_shapes=False) for seed in (0, 1, 0, 2)]
    batch = rk.Batch(game_name, SLOT_COUNT, slot_rules, autoreset=False)
    games = [rk.Game(game_name, rules, seed=0, slot=slot_index) for slot_index, rules in enumerate(slot_rules)]
    for _ in range(300):
        batch.step(actions := batch.sample())
        for game, action in zip(games, actions, strict=True):
            if not game.done:
                game.step(action)
    assert [batch.game(slot_index) for slot_index in range(SLOT_COUNT)] == games


def test_rulesets_with_equal_shapes_share_layout(game_name):
    first_game, second_game = (rk.Game(game_name, {"max_rounds": round_count}).ruleset for round_count in (5, 6))
    assert first_game.layout is second_game.layout


def test_load_restores_positions_and_dice(game_name):
    batch = step_randomly(
        rk.Batch(game_name, SLOT_COUNT, autoreset=False), 20
    )  # `load` does not restore later episodes
    states, observations = batch.states(), batch.obs.copy()
    later_keys = get_position_keys(step_randomly(batch, 40))
    batch.load(states)
    assert np.array_equal(batch.obs, observations)
    assert get_position_keys(step_randomly(batch, 40)) == later_keys


def test_states_support_array_indexing(batch):
    before, states = get_position_keys(batch), batch.states()
    batch.load(states[[3, 3, 0]], [0, 1, 2])
    assert get_position_keys(batch) == [before[3], before[3], before[0], before[3]]
    batch.load(states[1])
    assert get_position_keys(batch) == [before[1]] * SLOT_COUNT
    assert [len(item) for item in states[1:]] == [1, 1, 1]


def test_loaded_states_keep_rules_and_use_batch_observation(game_and_style):
    name, observation_style = game_and_style
    game = rk.Game(name, generate_random_rules(name, 0, vary_shapes=False), seed=3)
    batch = rk.Batch(name, SLOT_COUNT, observation=observation_style)
    batch.load(game.states(), [2])
    assert batch.game(2) == game
    assert batch.game(1).rules == rk.load_rules(name)
    styled_game = rk.Game(name, game.rules, seed=3, observation=observation_style)
    assert np.array_equal(batch.obs[2], styled_game.observe())


def test_game_copied_from_batch_has_no_events(game_name, batch):
    game = rk.Game(game_name, seed=0)
    assert game.events
    batch.load(game.states())
    assert step_randomly(batch, 1).game(0).events == []


def test_forks_roll_different_dice(game_name):
    batch = rk.Batch(game_name, 32)
    outcomes = []
    for use_fork in (False, True):
        batch.load(rk.Game(game_name, seed=0).states(), fork=use_fork)
        for _ in range(60):
            batch.step(batch.mask.argmax(axis=1))
        outcomes.append(len(set(get_position_keys(batch))))
    assert outcomes[0] == 1 < outcomes[1]


def test_step_accepts_any_integer_array(game_name, batch):
    states, actions = batch.states(), batch.sample()
    read_only_actions = actions.copy()
    read_only_actions.flags.writeable = False
    action_arrays = [actions.tolist(), np.repeat(actions, 2)[::2], read_only_actions]
    resulting_keys = []
    for action_array in [*action_arrays, *(actions.astype(dtype) for dtype in ("u1", "i2", ">i4", "u8"))]:
        batch.load(states)
        batch.step(action_array)
        resulting_keys.append(get_position_keys(batch))
    assert resulting_keys == [resulting_keys[0]] * len(resulting_keys)


def test_modified_mask_does_not_affect_legality(batch):
    illegal_actions = batch.mask.argmin(axis=1)
    batch.mask[:] = True
    with pytest.raises(ValueError, match="illegal"):
        batch.step(illegal_actions)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_in_place_reshape_does_not_affect_rewards_buffer(batch):
    batch.rewards.shape = (1, -1)
    assert batch.rewards.shape == (SLOT_COUNT, batch.num_players)


def build_actions_ending_with(batch, action):
    return [*batch.mask.argmax(axis=1)[:-1].tolist(), action]


INVALID_CALLS = [
    (
        lambda batch: batch.step(build_actions_ending_with(batch, batch.mask[-1].argmin())),
        r"\(.+\) is illegal in slot 3",
    ),
    (lambda batch: batch.step(build_actions_ending_with(batch, -1)), "-1 .* is illegal in slot 3"),
    (lambda batch: batch.step(build_actions_ending_with(batch, batch.num_actions)), "actions run from 0"),
    (
        lambda batch: batch.step(build_actions_ending_with(batch, 2**32 + int(batch.mask[-1].argmax()))),
        "illegal in slot 3",
    ),
    (lambda batch: batch.step(build_actions_ending_with(batch, 2**70)), "must be integers"),
    (lambda batch: batch.step(build_actions_ending_with(batch, [0, 1])), "ragged sequence"),
    (lambda batch: batch.step(np.full(SLOT_COUNT, 2**64 - 1, np.uint64)), "illegal in slot 0"),
    (lambda batch: batch.step(np.zeros(SLOT_COUNT)), "must be integers, not float64"),
    (lambda batch: batch.step(np.zeros(SLOT_COUNT, bool)), "must be integers, not bool"),
    (lambda batch: batch.step(np.zeros(SLOT_COUNT + 1, int)), r"shape \(4,\), not \(5,\)"),
    (lambda batch: batch.step(np.zeros((SLOT_COUNT, 1), int)), r"shape \(4,\), not \(4, 1\)"),
    (lambda batch: batch.step(None), r"shape \(4,\)"),
    (lambda batch: batch.reset([0, SLOT_COUNT]), "slot 4 is out of range"),
    (lambda batch: batch.reset([-1]), "slot -1 is out of range"),
    (lambda batch: batch.reset([1, 1]), "more than once"),
    (lambda batch: batch.reset([True]), "mask of slots"),
    (lambda batch: batch.reset([0.5]), "slots must be integers"),
    (lambda batch: batch.observe(batch.num_players), "player .* out of range"),
    (lambda batch: batch.observe(-1), "player -1 is out of range"),
    (lambda batch: batch.features([0]), "player must have shape"),
    (lambda batch: batch.game(SLOT_COUNT), "slot must be"),
    (lambda batch: batch.states(SLOT_COUNT), "slot 4 is out of range"),
    (lambda batch: batch.load(batch.obs), "takes what `states"),
    (lambda batch: batch.load(batch.states([0, 1])), "2 states cannot fill 4 slots"),
    (lambda batch: batch.load(batch.states([0, 1]), [2, 2]), "more than once"),
]


@pytest.mark.parametrize(("invalid_call", "message"), INVALID_CALLS, ids=[text for _, text in INVALID_CALLS])
def test_invalid_call_raises_and_leaves_batch_unchanged(batch, invalid_call, message):
    initial_snapshot = serialize_batch(batch)
    with pytest.raises(ValueError, match=message):
        invalid_call(batch)
    assert serialize_batch(batch) == initial_snapshot


def test_load_rejects_other_game_or_shapes(game_name, batch):
    before, rulebook_rules = serialize_batch(batch), rk.load_rules(game_name)
    key = rulebook_rules.get_shape_keys()[0]
    extreme_rules = (generate_extreme_rules(game_name, int(use_maximum), use_maximum) for use_maximum in (False, True))
    incompatible_rules = next(item for item in extreme_rules if getattr(item, key) != getattr(rulebook_rules, key))
    with pytest.raises(ValueError, match="sets the shapes"):
        batch.load(rk.Game(game_name, incompatible_rules).states())
    with pytest.raises(ValueError, match="sets the shapes"):
        rk.Batch(game_name, 2, [None, incompatible_rules])
    for other_game in set(rk.GAMES) - {game_name}:
        with pytest.raises(ValueError, match=f"{other_game} game cannot join"):
            batch.load(rk.Game(other_game).states())
    assert serialize_batch(batch) == before


@pytest.mark.parametrize(
    "invalid_argument",
    [
        {"num_envs": 0},
        {"num_envs": 2.0},
        {"num_envs": 10**12},
        {"threads": 0},
        {"threads": True},
        {"seed": -1},
        {"seed": 2**64},
        {"seed": "7"},
        {"device": "abacus"},
        {"rules": [None]},
        {"rules": 7},
    ],
    ids=str,
)
def test_invalid_argument_error_names_parameter(game_name, invalid_argument):
    with pytest.raises(ValueError, match=next(iter(invalid_argument))):
        rk.Batch(game_name, **{"num_envs": 2, **invalid_argument})


def test_gamma_without_shaping_warns():
    with pytest.warns(UserWarning, match=r"gamma=0\.9 has no effect with shaping=0"):
        rk.Batch("pit_brawl", 1, gamma=0.9)
