"""No event or die is lost, however many a step has."""

import copy
import pickle
from dataclasses import replace
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest

import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.dice import roll_die, roll_index
from raskoll_env.core.kernel.event_log import UNLOGGED_DICE, LogBuffer, attach_log, log_query, suspend_logging
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.core.rules.game_spec import GAME_SPECS, register_spec
from raskoll_env.core.runtime.engine import Engine

DICE_PER_STEP = 300
ROLL_ACTION, HOLD_ACTION = 0, 1
EXPLOSIVE_BUILD = {
    "faction": "scorched_earth_clan",
    "weapons": ["dragon_belcher"],
    "upgrades": ["death_oath", "fuel_sacrifice_tanks"],
}
EXPLOSIVE_RULES = {"loadout": [EXPLOSIVE_BUILD] * 8, "ceasefire_rounds": 0}


@kernel
def apply_many_rolls(pig_position: object, rules: object, context: object, action: int) -> None:
    """`roll` rolls `DICE_PER_STEP` dice with an event for each. `hold` rolls a d4 outside any query."""
    if action == HOLD_ACTION:
        pig_position.pot = roll_die(context, 4)
        return
    for _ in range(DICE_PER_STEP):
        pig_position.pot = 1 + roll_index(context, 6)
        emit_event(context, ROLL_ACTION, pig_position.player, pig_position.pot)


@pytest.fixture
def many_rolls_game():
    """A variant of Pig with the same records, registered alongside Pig."""
    with patch.dict(GAME_SPECS):
        register_spec(PIG)
        register_spec(replace(PIG, name="many_rolls", kernels=PIG.kernels._replace(apply_action=apply_many_rolls)))
        yield rk.Game("many_rolls", seed=0, position={"pot": 5})


def test_step_keeps_every_event_and_forced_die(many_rolls_game):
    faces = [1 + index * index % 6 for index in range(DICE_PER_STEP)]
    many_rolls_game.step(ROLL_ACTION, dice=faces)
    assert [event.dice for event in many_rolls_game.events] == [(die_face,) for die_face in faces]
    assert many_rolls_game.position()["pot"] == faces[-1]


def test_events_describe_the_dice_of_an_unforced_step(many_rolls_game):
    many_rolls_game.step(ROLL_ACTION)
    events = many_rolls_game.events
    assert len(events) == DICE_PER_STEP
    assert events[-1].dice == (many_rolls_game.position()["pot"],)
    for game_copy in (
        many_rolls_game.copy(),
        copy.deepcopy(many_rolls_game),
        pickle.loads(pickle.dumps(many_rolls_game)),
    ):
        assert game_copy.events == events


def test_outcomes_refuses_too_many_paths(many_rolls_game):
    with pytest.raises(ValueError, match=r"10,000 .* sample them with fork"):
        many_rolls_game.outcomes(ROLL_ACTION)


def test_outcomes_enumerates_a_die_rolled_outside_a_query(many_rolls_game):
    probabilities = {game.position()["pot"]: probability for probability, game in many_rolls_game.outcomes(HOLD_ACTION)}
    assert probabilities == {1: 0.25, 2: 0.25, 3: 0.25, 4: 0.25}


def test_games_with_one_record_layout_run_their_own_kernels(many_rolls_game):
    pig_game = rk.Game("pig", seed=0, position={"pot": 5})
    for game in (pig_game, many_rolls_game):
        game.step(ROLL_ACTION, dice=[2] * DICE_PER_STEP)
    assert (pig_game.position()["pot"], many_rolls_game.position()["pot"]) == (7, 2)


def play_explosive_race():
    game = rk.Game("race", EXPLOSIVE_RULES, seed=38)
    while not game.done:
        game.step(game.ask("scripted"))
    return game


def test_race_with_a_chain_of_explosions_ends_with_a_result_event():
    events = play_explosive_race().events
    assert len(events) > 64
    assert events[-1].kind == "result"


def test_engine_events_match_those_of_single_games(game_name):
    engine, slot_indices = Engine.create_empty(game_name, 3, None, "vector", thread_count=1), np.array([2, 0])
    engine.reseed_slots(7, first_slot=10)
    games = {slot_index: rk.Game(game_name, seed=7, slot=10 + slot_index) for slot_index in slot_indices.tolist()}
    events = engine.restart_with_events(slot_indices)
    for _ in range(30):
        assert events.slot_indices.tolist() == [slot_index for slot_index, game in games.items() for _ in game.events]
        actions = engine.choose_actions(slot_indices, Bot.SCRIPTED)
        events = engine.step_with_events(slot_indices, actions)
        for game, action in zip(games.values(), actions, strict=True):
            game.step(action)
        if engine.over.any():
            break


def test_single_agent_frame_has_every_event_since_the_last_decision(monkeypatch):
    """Once the learner's rig is wrecked, one step plays the rest of the race."""
    frame_events = []
    monkeypatch.setattr(rk.Game, "__str__", lambda game: frame_events.append(game.events) or "")
    env = gymnasium.make("raskoll/race-v0", rules=EXPLOSIVE_RULES, seat=0, render_mode="ansi", disable_env_checker=True)
    env.reset(seed=38)
    env.render()
    game = rk.Game("race", EXPLOSIVE_RULES, seed=38)
    expected_events = game.events
    while not game.done:
        action, is_learner = game.ask("scripted"), game.player == 0
        if is_learner:
            env.step(action)
            env.render()
        game.step(action)
        expected_events += game.events
    assert max(map(len, frame_events)) > 64
    assert [event for events in frame_events for event in events] == expected_events


@pytest.mark.parametrize(("dice_count", "expected_sides"), [(0, UNLOGGED_DICE), (1, 6)])
def test_suspending_the_log_keeps_an_earlier_open_query(dice_count, expected_sides):
    context, event_log = create_record(StepContext), LogBuffer(0, 4)
    attach_log(context, event_log.address, 0)
    for _ in range(dice_count):
        log_query(context, 6, 1, 0, 1, 6)
    assert suspend_logging(context)
    assert event_log.header.open_query.sides == expected_sides
