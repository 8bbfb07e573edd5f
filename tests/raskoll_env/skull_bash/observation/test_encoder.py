"""Compares observations with a reference encoder that reads the JSON position, for seat 0.

`test_seat_symmetry` extends the result to seat 1.
"""

import json

import pytest

import raskoll_env as rk
from tests.raskoll_env.skull_bash.helpers import (
    DIRECTION_OFFSETS,
    LEAGUE,
    SMALL_PIT_VARIANTS,
    iterate_random_states,
    make_basher,
)
from tests.raskoll_env.skull_bash.reference_geometry import ReferenceBoard

PHASE_FEATURES = {
    "draft": "drafting",
    "deploy": "deploying",
    "initiative": "choosing_starter",
    "activate": "activating",
    "act": "acting",
    "push_or_stun": "settling_brawl",
    "bonus_move": "bonus_move",
    "over": "",
}
SKILL_NAMES = [
    "none",
    "evasive_dash",
    "brutal_slam",
    "immovable_object",
    "unpredictable_sprint",
    "precise_pass",
    "pit_sight",
    "distracting_advance",
]


def name_features(game, feature_values):
    return dict(zip((feature.name for feature in game.ruleset.layout.features), feature_values.tolist(), strict=True))


def add_prefix(prefix, features):
    return {prefix + name: value for name, value in features.items()}


def assert_features_equal(observed_features, expected):
    """Assert that each feature other than the rule values equals its value in `expected`, or 0 if it has none."""
    observed_features = {name: value for name, value in observed_features.items() if not name.startswith("rules.")}
    assert observed_features == {name: expected.get(name, 0) for name in observed_features}


class ReferenceEncoder:
    def __init__(self, game):
        self.position, self.rules, self.board = game.position(), game.rules, ReferenceBoard.from_game(game)
        self.returns, self.is_league = game.returns, game.name == "league"
        self.teams, self.activation = self.position["bashers"], self.position.get("activation", {})
        self.bashers = [(side, index, basher) for side in (0, 1) for index, basher in enumerate(self.teams[side])]
        self.rubble = [tuple(rubble_square) for rubble_square in self.position.get("rubble", [])]
        self.draft_names = list(self.rules.archetypes) if self.position["phase"] == "draft" else []

    def encode_phase(self):
        position, activation = self.position, self.activation
        activation_counts, spent_action = position.get("activations", [0, 0]), activation.get("spent", "nothing")
        return {
            PHASE_FEATURES[position["phase"]]: 1,
            "our_decision": position["to_move"] == 0 and position["phase"] != "over",
            "result": self.returns[0],
            "round": position["round"],
            "last_round": position["round"] >= self.rules.max_rounds,
            "our_activations": activation_counts[0],
            "their_activations": activation_counts[1],
            "action_spent": spent_action != "nothing",
            "only_brawled": spent_action == "brawl",
            "possession": sum(1 - 2 * side for side, _, basher in self.bashers if basher["carrying"]),
            "second_turn": position.get("second_turn"),
            "our_scrapped": sum(basher["scrapped"] for basher in self.teams[0]),
            "their_scrapped": sum(basher["scrapped"] for basher in self.teams[1]),
        } | {key: activation.get(key, 0) for key in ("moves_left", "moved", "move_saved", "distracted")}

    def encode_condition(self, side, index, basher):
        activation = self.activation
        is_acting = activation.get("side") == side
        is_to_move = self.position["to_move"] == side
        in_move = index == activation.get("mover") if is_to_move else index in activation.get("contested", [])
        return {
            "in_play": 1,
            "skull_distance": self.board.compute_distance(basher["square"], self.position["skull"]),
            "active": is_acting and activation["basher"] == index,
            "engaged": in_move or (not is_acting and index == activation.get("target")),
        } | {key: basher[key] for key in ("stunned", "activated", "guarding", "carrying")}

    def encode_stats(self, name):
        card = self.rules.archetypes[name]
        return card.model_dump() | {"brawler": name == "brawler", "skill": SKILL_NAMES.index(card.skill)}

    def encode_archetype(self, basher):
        if not self.is_league or basher["scrapped"]:
            return {}
        skill = {self.rules.archetypes[basher["archetype"]].skill: not basher["skill_used"]}
        return self.encode_stats(basher["archetype"]) | skill | {key: basher[key] for key in ("tokens", "recovering")}

    def get_focus_square(self):
        if not self.activation:
            return self.position["skull"]
        side, mover, target = (self.activation[key] for key in ("side", "mover", "target"))
        if target is not None and self.position["to_move"] == side:
            return self.teams[1 - side][target]["square"]
        if mover is not None:
            return self.teams[self.position["to_move"]][mover]["square"]
        return self.teams[side][self.activation["basher"]]["square"]

    def encode_location(self, square):
        (x, y), (focus_x, focus_y) = square, self.get_focus_square()
        half_cells = 2 * (x - focus_x) + self.board.is_short(y) - self.board.is_short(focus_y)
        return {"x": x, "y": y, "dx": half_cells // 2, "dy": y - focus_y}

    def encode_rays(self):
        first_team, second_team = ({tuple(basher["square"] or ()) for basher in team} for team in self.teams)
        cells_by_feature = {"enemy": second_team, "skull": {tuple(self.position["skull"])}, "rubble": self.rubble}
        rays = {}
        for direction in DIRECTION_OFFSETS:
            line = self.board.list_ray_cells(self.get_focus_square(), direction)[:8]
            rays[f"clear[{direction}]"] = next(
                (ray_step for ray_step, cell in enumerate(line) if cell in first_team | second_team), len(line)
            )
            for feature, cells in cells_by_feature.items():
                rays[f"{feature}[{direction}]"] = next(
                    (8 - ray_step for ray_step, cell in enumerate(line) if cell in cells), 0
                )
        return rays

    def encode_vector(self):
        features = (
            self.encode_phase()
            | add_prefix("skull.", self.encode_location(self.position["skull"]))
            | self.encode_rays()
        )
        for side, index, basher in self.bashers:
            on_board_features = (
                self.encode_condition(side, index, basher) | self.encode_location(basher["square"])
                if basher["square"]
                else {}
            )
            features |= add_prefix(
                f"{('ours', 'theirs')[side]}[{index}].", on_board_features | self.encode_archetype(basher)
            )
        for index, (x, y) in enumerate(self.rubble):
            features |= {f"heap[{index}].x": x + 1, f"heap[{index}].y": y + 1}
        for index, name in enumerate(self.draft_names):
            features |= add_prefix(f"archetype[{index}].", self.encode_stats(name))
        return features

    def encode_cell(self, x, y):
        features = self.encode_phase() | {
            "cell": (x, y) in self.board.cells,
            "skull": [x, y] == self.position["skull"],
            "rubble": (x, y) in self.rubble,
        }
        cell_index = y * self.board.width + x
        for side, index, basher in self.bashers:
            if basher["square"] == [x, y]:
                features |= {"side": 1 - 2 * side, "number": index + 1}
                features |= add_prefix(
                    "basher.", self.encode_condition(side, index, basher) | self.encode_archetype(basher)
                )
            elif not basher["square"] and cell_index == side * self.rules.team_size + index:
                features |= add_prefix("waiting.", self.encode_archetype(basher))
        if cell_index < len(self.draft_names):
            features |= add_prefix("archetype.", self.encode_stats(self.draft_names[cell_index]))
        return features


@pytest.mark.parametrize("variant", [*SMALL_PIT_VARIANTS, "full_size"])
def test_vector_matches_reference_encoder(variant):
    for seed in range(4 if variant in SMALL_PIT_VARIANTS else 1):
        for game in iterate_random_states(*SMALL_PIT_VARIANTS.get(variant, ("league", {"max_rounds": 2})), seed):
            assert_features_equal(name_features(game, game.observe(0)), ReferenceEncoder(game).encode_vector())


@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_planes_match_reference_encoder(variant):
    for game in iterate_random_states(*SMALL_PIT_VARIANTS[variant], 1, "planes"):
        encoder = ReferenceEncoder(game)
        for y, row in enumerate(game.observe(0)):
            for x, channels in enumerate(row):
                assert_features_equal(name_features(game, channels), encoder.encode_cell(x, y))


def test_observation_includes_rule_values(edition):
    game = rk.Game(edition.name, {"pass_range": 3, "fumble": "bounce", "free_zones": 8}, 0)
    observed_features = name_features(game, game.observe())
    overrides = ("pass_range", "fumble", "free_zones", "catch_scores")
    assert [observed_features[f"rules.{key}"] for key in overrides] == [3, 1, 1, 0]


def canonicalize_position(position):
    """Return `position` without the details that cannot affect the rest of the game."""
    if position["phase"] == "over":
        return position["winner"]
    teams = [[None if basher["scrapped"] else basher for basher in team] for team in position["bashers"]]
    activation = dict(position.get("activation", {}))
    if activation:
        enemies = teams[1 - position["to_move"]]
        activation["contested"] = [index for index in activation["contested"] if enemies[index]]
        if "rubble" not in position:
            activation["spent"] = activation["spent"] != "nothing"
    return json.dumps(position | {"bashers": teams, "activation": activation})


@pytest.mark.parametrize("observation_style", ["vector", "planes"])
@pytest.mark.parametrize("variant", SMALL_PIT_VARIANTS)
def test_distinct_successors_have_distinct_observations(variant, observation_style):
    positions_by_observation = {}
    for game in iterate_random_states(*SMALL_PIT_VARIANTS[variant], 2, observation_style):
        for action in game.legal_actions():
            next_game = game.fork(seed=action)
            next_game.step(action)
            canonical_position = canonicalize_position(next_game.position())
            assert (
                positions_by_observation.setdefault(next_game.observe(0).tobytes(), canonical_position)
                == canonical_position
            )


@pytest.mark.parametrize("observation_style", ["vector", "planes"])
def test_every_position_key_changes_observation(observation_style):
    first_team, second_team = make_basher(5, 5, "all_rounder"), make_basher(5, 9, "blocker")
    overrides = [{}, {"square": [4, 4]}, {"archetype": "slicer"}, {"scrapped": True}]
    overrides += [{flag: True} for flag in ("carrying", "stunned", "activated", "guarding")]
    overrides += [{"archetype": "blocker", "tokens": 2, "recovering": flag} for flag in (False, True)]
    team_pairs = [(first_team | override, second_team) for override in [*overrides, {"skill_used": True}]]
    team_pairs += [(first_team, second_team | override) for override in overrides[1:]]
    games = [LEAGUE.create_game([basher], [enemy], observation=observation_style) for basher, enemy in team_pairs]
    position_changes = {
        "skull": [1, 1],
        "rubble": [[0, 0]],
        "to_move": 1,
        "round": 2,
        "second_turn": True,
        "phase": "initiative",
    }
    games += [
        LEAGUE.create_game([first_team], [second_team], observation=observation_style, **{key: position_changes[key]})
        for key in position_changes
    ]
    for seat in (0, 1):
        assert len({game.observe(seat).tobytes() for game in games}) == len(games)
