"""A game that is defined through `raskoll_env.sdk` gets every interface, with defaults for what it omits."""

import ast
import json
import subprocess
import sys
import warnings
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal
from unittest.mock import patch

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import raskoll_agents
import raskoll_env as rk
from examples import pig
from raskoll_env import sdk
from raskoll_env.core.jit.ctypes_records import create_record, view_first_record
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.compiler import get_compile_notice
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.play.session import Player, Session


class NimAction(IntEnum):
    TAKE_ONE = 0
    TAKE_TWO = 1


class NimFeatures(sdk.Block):
    TAKEN = 0, 21, "The counters that have been taken"


class NimRules(sdk.Rules):
    counters: sdk.StrictInteger = sdk.define_rule(7, "Counters in the heap", ge=1, le=20)
    last_taker: Literal["wins", "loses"] = sdk.define_rule("wins", "The result of taking the last counter")


class NimMove(sdk.Record):
    count: sdk.Int8


class NimState(sdk.Position):
    taken: sdk.Int8
    last_moves: Annotated[sdk.Row[NimMove], 2]


@sdk.kernel
def list_legal_actions(state, rules, context):
    sdk.allow_actions(context, NimAction.TAKE_ONE, 0b11)


@sdk.kernel
def apply_action(state, rules, context, action):
    sdk.emit_event(context, action, state.player)
    state.last_moves[state.player].count = action + 1
    state.taken += action + 1
    state.over = state.taken >= rules.counters
    if not state.over:
        state.player = 1 - state.player


@sdk.kernel
def write_observation(state, rules, seat, observation):
    observation[NimFeatures.TAKEN.value] = state.taken


@sdk.kernel
def compute_return(state, rules, seat):
    return 1.0 if (seat == state.player) == (rules.last_taker == 0) else -1.0


def define_nim(name="nim", **overrides):
    required_arguments = {
        "position": NimState,
        "actions": NimAction,
        "features": NimFeatures,
        "list_legal_actions": list_legal_actions,
        "apply_action": apply_action,
        "write_observation": write_observation,
        "compute_return": compute_return,
    }
    return sdk.define_game(name, **required_arguments | {"schema": NimRules} | overrides)


NIM_SPEC = define_nim()


@pytest.fixture(autouse=True)
def registered_games():
    with patch.dict(GAME_SPECS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Overriding")  # the libraries' registries outlive each test
        rk.register_game(pig.PIG)
        rk.register_game(NIM_SPEC)
        yield


def test_pig_imports_only_the_sdk():
    nodes = (node for path in Path(pig.__file__).parent.glob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    statements = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    assert {statement for statement in statements if "raskoll" in statement} == {"from raskoll_env import sdk"}


def test_pig_roll_has_exact_outcomes():
    outcomes = rk.Game("pig", position={"pot": 10}).outcomes("roll")
    probabilities = {(game.position()["pot"], game.player): probability for probability, game in outcomes}
    assert probabilities == {(0, 1): 1 / 6} | {(10 + die_face, 0): 1 / 6 for die_face in range(2, 7)}


def test_pig_ends_at_goal_or_round_limit():
    game = rk.Game("pig", position={"banked": [40, 0], "pot": 8})
    game.step("roll", dice=[2])
    assert game.returns == (1, -1)
    game = rk.Game("pig", {"max_rounds": 1}, position={"pot": 5, "turns": 1})
    game.step("hold")
    assert (game.done, game.returns) == (True, (0, 0))


def test_pig_match_counts_endings():
    match = raskoll_agents.match("pig", ["scripted", "random"], games=50, seed=0, rules={"max_rounds": 1, "goal": 100})
    assert (dict(match.endings), match.mean_rounds) == ({"round_cap": 1}, 1)


@pytest.mark.parametrize(
    ("game", "position", "message"),
    [
        ("pig", {"banked": [51, 0]}, "banked must be from 0 to 50"),
        ("pig", {"pot": 50}, "pot must be from 0 to 49"),
        ("pig", {"turns": 41}, "turns must be from 0 to 40"),
        ("nim", {"to_move": 2}, "to_move must be from 0 to 1, not 2"),
        ("nim", {"taken": 128}, "taken: input should be less than or equal to 127"),
        ("nim", {"taken": None}, "taken: input should be a valid integer"),
        ("nim", {"last_moves": [{}]}, "last_moves: list should have at least 2 items"),
        ("nim", {"last_moves": [{}, {"cuont": 1}]}, "last_moves.1: unknown key 'cuont'; did you mean 'count'"),
    ],
)
def test_invalid_position_is_rejected(game, position, message):
    with pytest.raises(ValueError, match=f"^position: {message}"):
        rk.Game(game, position=position)


@pytest.mark.filterwarnings("ignore")  # the checkers ignore action masks
@pytest.mark.parametrize("game", ["pig", "nim"])
def test_envs_pass_library_checkers(game):
    api_test(rk.env(game), num_cycles=200)
    check_env(gymnasium.make(f"raskoll/{game}-v0").unwrapped, skip_render_check=True)


@pytest.mark.parametrize("game", ["pig", "nim"])
def test_game_round_trips_through_replay_and_saved_game(game, tmp_path):
    rk.Replay.play(rk.Game(game, seed=0), ["scripted", "random"]).save(tmp_path / "replay.json")
    replay = rk.Replay.load(tmp_path / "replay.json")
    final_game = replay.simulate()
    final_game.save(tmp_path / "game.json")
    assert final_game.done
    assert rk.Game.load(tmp_path / "game.json") == final_game
    assert list(replay.pictures())[-1].label == str(final_game)


def test_default_position_text_and_events():
    game = rk.Game("nim", position={"taken": 3, "to_move": 1})
    game.step("take two")
    assert game.position() == {"to_move": 0, "over": False, "taken": 5, "last_moves": [{"count": 0}, {"count": 2}]}
    assert str(game).splitlines()[:3] == ["to_move: 0", "over: false", "taken: 5"]
    assert [str(event) for event in game.events] == ["event_1 [1, 0, 0, 0]"]


@pytest.mark.parametrize(("last_taker", "expected_returns"), [("wins", (1, -1)), ("loses", (-1, 1))])
def test_rule_keys_are_packed_by_name(last_taker, expected_returns):
    game = rk.Game("nim", {"counters": 2, "last_taker": last_taker})
    game.step("take_two")
    assert game.returns == expected_returns


def test_custom_rule_record_extends_derived_fields():
    class PrizeRecord(sdk.RuleRecord):
        prizes: Annotated[sdk.Row[sdk.Int16], 2]

    def pack_prizes(rules, observation_style, record):
        record.prizes[1], record.opening.taken = 100 * rules.counters, 1

    rk.register_game(define_nim(rule_record=PrizeRecord, pack_rules=pack_prizes))
    record = view_first_record(get_ruleset("nim").record)
    assert (record.counters, record.prizes[1], record.opening.taken) == (7, 700, 1)


def test_default_scripted_agent_samples_legal_actions():
    assert set(rk.Batch("nim", 64, seed=0).scripted().tolist()) == {0, 1}


def test_default_search_finds_winning_moves():
    search_agent = raskoll_agents.load("search", "nim")
    actions = [rk.Game("nim", seed=0, position={"taken": taken_count}).ask(search_agent) for taken_count in (2, 3)]
    assert actions == [NimAction.TAKE_TWO, NimAction.TAKE_ONE]  # each leaves three counters, which wins
    assert raskoll_agents.match("nim", ["search", "random"], games=200, seed=0).agents[0].score > 0.8


@pytest.mark.parametrize(
    ("is_over", "scores", "expected"),
    [(True, [0.5, 0.5, -1], [1, 1, 0]), (True, [0, 0, 0], [0.5] * 3), (False, [0.5, 0.5, -0.5], [0.75, 0.75, 0.25])],
)
def test_default_evaluation_gives_allies_their_side_probability(is_over, scores, expected, monkeypatch):
    state, rules, probabilities = map(create_record, (NimState, NIM_SPEC.kernels.rules, sdk.WinProbabilities))
    state.over, rules.seat_count, rules.seat_sides[2] = is_over, 3, 1
    monkeypatch.setattr(contract, "compute_return" if is_over else "compute_potential", lambda *args: scores[args[2]])
    NIM_SPEC.value_function.evaluate_position(state, rules, None, probabilities)
    assert probabilities.seats[:3] == pytest.approx(expected)


def test_default_controls_offer_a_button_per_legal_action():
    human_player = Player("human", None)
    state = Session(rk.Game("nim"), [human_player, human_player], raskoll_agents.load("scripted", "nim")).get_state()
    assert [choice["label"] for choice in state["choices"]] == ["Take one", "Take two"]


def test_default_picture_hides_position_from_seats_if_game_has_hidden_information():
    spec = define_nim(determinize=lambda state, rules, context, seat: None)
    labels = [spec.draw_scene(sdk.Scene({}, {"taken": 3}, [], viewer_seat)).label for viewer_seat in (None, 0)]
    assert labels == ["taken: 3", ""]
    assert spec.controls.has_hidden_information(NimRules())


def test_registering_changed_game_replaces_cached_rulesets():
    assert get_ruleset("nim").action_names == ("take_one", "take_two")
    rk.register_game(define_nim(actions=IntEnum("Renamed", ["SMALL", "LARGE"], start=0)))
    assert get_ruleset("nim").action_names == ("small", "large")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"name": "My Nim"}, "name must be a snake-case identifier"),
        ({"read_position": print}, "pass both read_position and write_position"),
        ({"actions": IntEnum("FromOne", ["A", "B"])}, r"FromOne must count up from 0, not \[1, 2\]"),
        ({"actions": lambda rules: [sdk.ActionGroup(["a"] * 257, "")]}, "must have 1 to 256 actions, not 257"),
    ],
)
def test_invalid_definition_is_rejected(overrides, message):
    def load_game():
        rk.register_game(define_nim(**overrides))
        get_ruleset("nim")

    with pytest.raises(ValueError, match=message):
        load_game()


def test_compile_notice_names_module_outside_any_package():
    position_class = type("Standalone", (sdk.Position,), {"__module__": "standalone"})
    compile_notice = get_compile_notice(NIM_SPEC.kernels._replace(position=position_class), "kernels")
    assert "the standalone kernels" in compile_notice.message


@pytest.mark.parametrize(
    ("arguments", "output_file"),
    [
        (["match", "scripted", "random", "--games=4", "--record"], "pig-0001.json"),
        (["train", "--steps=256", "--out"], "policy.json"),
        (["balance", "--games=200", "--workers=2", "--out"], "report.json"),
    ],
    ids=["match", "train", "balance"],
)
def test_commands_load_game_by_import_path(arguments, output_file, tmp_path):
    command, *options = arguments
    line = [sys.executable, "-m", "raskoll_experiments", command, "examples.pig:PIG", "--seed=0", *options, tmp_path]
    process = subprocess.run(line, cwd=Path(pig.__file__).parents[2], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert json.loads((tmp_path / output_file).read_bytes())["game"] == "pig"
