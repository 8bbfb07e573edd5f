"""Builders of three-seat campaigns at given stages. Tests observe seat 0."""

import raskoll_env as rk

RULE_OVERRIDES = {"players": 3, "schedule": ["race", "race", "race", "skirmish", "race"], "cards": "off"}
FACTIONS = ("desert_rogues", "chrome_lords", "gearhead_goblins")
OUT_OF_ACTION_FIELDS = {"status": "out_of_action", "health": 0}


def make_member(role, **keys):
    return {"role": role, **keys}


def make_shop_game(stage="recovery", rules=None, played_count=1, rivals=({}, {}), position=None, **garage_keys):
    """Return a campaign in which seat 0 is to shop, with `garage_keys` in its garage."""
    faction_garages = zip(FACTIONS, (garage_keys, *rivals), strict=True)
    keys = {
        "garages": [{"faction": faction, **garage} for faction, garage in faction_garages],
        "results": [None] * played_count,
        "stage": stage,
    }
    return rk.Game("campaign", RULE_OVERRIDES | (rules or {}), seed=0, position=keys | (position or {}))


def get_stage(game):
    return game.position()["stage"]


def get_legal_names(game):
    return {game.action_name(action) for action in game.legal_actions()}


def get_garage(game, seat=0):
    return game.position()["garages"][seat]


def get_crew(game, seat=0):
    return {crew_member["role"]: crew_member for crew_member in get_garage(game, seat)["crew"]}


def list_event_kinds(game):
    return [event.kind for event in game.events if event.details["part"] == "campaign"]


def leave_shop(game, dice=None):
    """Step `done` until the stage changes, forcing `dice` in the last step, and return `game`."""
    initial_stage = get_stage(game)
    while get_stage(game) == initial_stage:
        trial_game = game.copy()
        trial_game.step("done")
        game.step("done", dice=dice if get_stage(trial_game) != initial_stage else None)
    return game


def reload_with_position(game, position):
    return rk.Game("campaign", game.rules, seed=0, position=position)


def make_race_end_game(game, winner=0, wrecks=None, changes=None, **member_keys):
    """Return the next race at its last decision, so that `end` finishes it.

    `wrecks` maps each destroyed rig's seat to its killer. Seat 0's members are updated with `member_keys`, by role, and
    its rig with `changes`. If `winner` is `None`, the running rigs tie.
    """
    position = (game if get_stage(game) == "race" else leave_shop(game)).position()
    race_position, wrecks = position["race"], wrecks or {}
    for seat, rig in enumerate(race_position["rigs"]):
        rig.update(at=[22 if seat == winner else 20, 2 + 2 * seat], lap=0, sector=0, heading="E")
        for crew_member in rig["crew"]:
            crew_member.update(
                OUT_OF_ACTION_FIELDS if seat in wrecks else member_keys.get(crew_member["role"], {}) if not seat else {}
            )
        fit_roles = [crew_member["role"] for crew_member in rig["crew"] if crew_member["status"] == "fit"]
        rig["at_wheel"] = fit_roles[0] if fit_roles else None
        if seat in wrecks:
            rig.update(fate="destroyed", health=0, wrecked=True, wrecked_by=wrecks[seat])
    race_position["rigs"][0].update(changes or {})
    last_seat = min(set(range(len(FACTIONS))) - set(wrecks))
    race_position.update(round=40, phase="act", to_move=last_seat, order=[last_seat], turn={})
    return reload_with_position(game, position | {"to_move": last_seat})


def finish_race(game, dice=None, **keys):
    game = make_race_end_game(game, **keys)
    game.step("end", dice=dice)
    return game


def iterate_steps(rules, seed, agents=("scripted",)):
    """Yield (action name, game) at the start of a campaign and after each step. The first action is `None`."""
    game = rk.Game("campaign", rules, seed)
    yield None, game
    while not game.done:
        action = game.action_name(game.ask(agents[game.player % len(agents)]))
        game.step(action)
        yield action, game
