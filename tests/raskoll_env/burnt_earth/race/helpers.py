"""Builders of race positions, and accessors for games. Lengths are in inches.

By default the track is an empty arena with no events and no ceasefire.
Seat 0 is at `DEFAULT_LOCATION`, faces east and decides.
"""

import random
from collections import Counter
from fractions import Fraction

import raskoll_env as rk

CHROME_FACTION, GOBLINS_FACTION = "chrome_lords", "gearhead_goblins"
ROGUES_FACTION, SCORCHED_FACTION = "desert_rogues", "scorched_earth_clan"
STAR_BUILDS = {
    "veyra": {"faction": CHROME_FACTION, "star": "veyra_the_veil"},
    "grin": {"faction": GOBLINS_FACTION, "star": "grin_kettlepunk"},
    "ashara": {"faction": ROGUES_FACTION, "star": "sister_ashara"},
    "kragg": {"faction": SCORCHED_FACTION, "star": "kragg_the_cinderking"},
}

DEFAULT_LOCATION = (20, 20)
RIG_DIAMETER = 1.5
FLAT_TRACK = {
    "width": 60,
    "depth": 40,
    "walls": [[40, 16, 41, 24]],
    "grid": [[2 + 3 * slot_index, 2, "N"] for slot_index in range(8)],
}
WALL_CONTACT_X = 40 - RIG_DIAMETER / 2  # Where a rig moving east from `DEFAULT_LOCATION` touches the wall.
FLAT_TRACK_RULES = {
    "mode": "last_rig",
    "track": "flats",
    "tracks": {"flats": FLAT_TRACK},
    "factions": {"plain": {"health": 9}},  # Move 1d6, To-Hit 4+, no effects.
}


def make_rig(faction="plain", x=DEFAULT_LOCATION[0], y=DEFAULT_LOCATION[1], heading="E", **overrides):
    """Return the position keys of a rig. `faction` may also be a key of `STAR_BUILDS`."""
    return STAR_BUILDS.get(faction, {"faction": faction}) | {"at": [x, y], "heading": heading} | overrides


def make_rig_ahead(gap, faction="plain", left_offset=0, **overrides):
    """Return a rig east of `DEFAULT_LOCATION` with an edge-to-edge `gap`, then shifted north by `left_offset`."""
    return make_rig(faction, DEFAULT_LOCATION[0] + RIG_DIAMETER + gap, DEFAULT_LOCATION[1] + left_offset, **overrides)


def make_far_rig(faction="plain", **overrides):
    """Return a rig that is out of all weapon ranges, which keeps the game from ending."""
    return make_rig(faction, 55, 37, "W", **overrides)


def make_crew(*roles, **members):
    """Return default members for `roles`, plus members whose keys are passed by role name."""
    customized_members = [{"role": role} | overrides for role, overrides in members.items()]
    return [{"role": role} for role in roles] + customized_members


FULL_CREW = make_crew("driver", "gunner", "passenger")
CREWLESS_FIELDS = {"crew": [], "fate": "out_of_control"}


def make_token(token_kind, x, y=DEFAULT_LOCATION[1], **overrides):
    return {"kind": token_kind, "at": [x, y]} | overrides


def _make_game(rules, rigs, speed, position):
    if speed is not None:
        position["turn"] = {"speed": speed} | position.get("turn", {})
    rules = {"players": len(rigs), "events": False} | rules
    return rk.Game("race", rules, 0, {"rigs": rigs, "tokens": [], "round": 4} | position)


def make_flat_game(*rigs, speed=None, rules=None, **position):
    """Return an arena game before the movement roll, or after it if `speed` is set. A single rig gets a far rival."""
    rigs = rigs if len(rigs) > 1 else (*rigs, make_far_rig())
    return _make_game(FLAT_TRACK_RULES | (rules or {}), rigs, speed, position)


def make_action_game(*rigs, **overrides):
    """Return an arena game in the Action Phase."""
    return make_flat_game(*rigs, phase="act", **overrides)


def make_oval_game(*rigs, speed=None, rules=None, **position):
    """Return a game on the oval without its tokens. The finish line is at x = 18 on the lower straight."""
    return _make_game({"factions": FLAT_TRACK_RULES["factions"]} | (rules or {}), rigs, speed, position)


def play_action(game, action, *dice):
    game.step(action, dice=dice)
    return game


def get_legal_names(game, prefix=""):
    names = map(game.action_name, game.legal_actions())
    return {name for name in names if name.startswith(prefix)}


def get_rig(game, seat_index=0):
    return game.position()["rigs"][seat_index]


def get_pose(game, seat_index=0):
    rig = get_rig(game, seat_index)
    return (*rig["at"], rig["heading"])


def get_rig_health_values(game):
    return [item["health"] for item in game.position()["rigs"]]


def get_damage_taken(game):
    """Return the damage that each seat's rig took in the last step."""
    damage_by_seat = [0] * game.num_players
    for event_details in get_event_details(game, "damage"):
        damage_by_seat[event_details["seat"]] += event_details["amount"]
    return damage_by_seat


def get_member(game, seat_index, role):
    return next(item for item in get_rig(game, seat_index)["crew"] if item["role"] == role)


def get_phase(game):
    return game.position()["phase"]


def get_tokens(game):
    return [(item["kind"], *item["at"]) for item in game.position()["tokens"]]


def get_event_kinds(game):
    return [event.kind for event in game.events]


def get_event_details(game, event_kind):
    return [event.details for event in game.events if event.kind == event_kind]


def find_target_number(game, action):
    """Return the lowest face with which `action` hits, by forcing each of the six."""
    hit_flags = [
        get_event_details(play_action(game.copy(), action, die_face), "attack")[0]["hit"] for die_face in range(1, 7)
    ]
    assert hit_flags == sorted(hit_flags)
    return hit_flags.index(True) + 1


def compute_distribution(game, action, get_outcome):
    """Return the exact probability of each value of `get_outcome` over the successors of `action`."""
    probabilities = Counter()
    for probability, next_game in game.outcomes(action):
        probabilities[get_outcome(next_game)] += probability
    return {key: Fraction(probability).limit_denominator(10_000) for key, probability in probabilities.items()}


def pass_turn(game, *dice):
    """Make the deciding seat Pivot and take no Action. `dice` forces the rolls after the Pivot's."""
    if get_phase(game) == "roll":
        play_action(game, "roll")
    active_seat, round_number = game.player, game.position()["round"]
    play_action(game, "pivot left", 6, *dice)
    if get_phase(game) == "act" and (game.player, game.position()["round"]) == (active_seat, round_number):
        play_action(game, "end", *dice)
    return game


def iterate_random_steps(rules, seed):
    """Yield `(action, game)` after each step of a random game, starting with `(None, game)`.

    The action type is sampled before the action, since uniform actions would nearly all be skids.
    """
    game, rng = rk.Game("race", rules, seed), random.Random(seed)

    def sample_name(names):
        # Only `random()` is guaranteed to be reproducible across Python versions.
        return sorted(names)[int(rng.random() * len(names))]

    yield None, game
    while not game.done:
        names = get_legal_names(game)
        action_type = sample_name({name.split()[0] for name in names})
        action = sample_name([name for name in names if name.split()[0] == action_type])
        game.step(action)
        yield action, game
