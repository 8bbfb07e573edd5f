import json

import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import (
    CREWLESS_FIELDS,
    GOBLINS_FACTION,
    get_legal_names,
    get_phase,
    iterate_random_steps,
    make_crew,
    make_far_rig,
    make_flat_game,
    make_rig,
    make_rig_ahead,
    make_token,
)

BOARDING_RULES = {  # Long adjacency and high Health let random play reach a hijack.
    "loadout": [{"faction": GOBLINS_FACTION, "crew": ["passenger"], "upgrades": ["jury_rigged_booster"]}] * 8,
    "factions.gearhead_goblins.health": 20,
    "adjacent": 6,
    "hand_size": 6,
    "track": "random",
}


def test_position_round_trips_in_every_phase():
    remaining_phases = {"shop", "roll", "move", "stopping", "contact", "stunt"}
    remaining_phases |= {"act", "dead_eye", "melee", "hijack", "over"}
    for seed in range(200):
        for _, game in iterate_random_steps(BOARDING_RULES if seed else {"loadout": "shop"}, seed):
            if get_phase(game) in remaining_phases:
                remaining_phases.remove(get_phase(game))
                position = json.loads(json.dumps(game.position()))
                restored_game = rk.Game("race", game.rules, position=position)
                assert (restored_game, get_legal_names(restored_game)) == (game, get_legal_names(game))
        if not remaining_phases:
            break
    assert not remaining_phases


@pytest.mark.parametrize(
    ("rigs", "position", "message"),
    [
        ((make_rig(), make_rig_ahead(-0.01)), {}, "rigs 0 and 1 overlap"),
        ((make_rig(x=40), make_far_rig()), {}, "in a wall or off the table"),
        ((make_rig(health=10), make_far_rig()), {}, "health 10 exceeds the maximum, 9"),
        ((make_rig(crew=[]), make_far_rig()), {}, "requires a fit crew member"),
        ((make_rig(), make_far_rig(**CREWLESS_FIELDS)), {}, "two running sides"),
        ((make_rig(mounts=["rifle"]), make_far_rig()), {}, "cannot be mounted"),
        ((make_rig(crew=make_crew(driver={"gun": "whip_chain"})), make_far_rig()), {}, "not a crew gun"),
        ((make_rig(boarded=1), make_far_rig()), {}, "boarded must be set if and only if"),
        ((make_rig(), make_far_rig()), {"to_move": 2}, "to_move is 2, but seats are 0 to 1"),
        ((make_rig(), make_far_rig()), {"round": 41}, "exceeds max_rounds"),
        ((make_rig(), make_far_rig()), {"phase": "melee"}, "requires a boarder"),
        ((make_rig(), make_far_rig()), {"tokens": [make_token("dust", 61)]}, "off the table"),
    ],
)
def test_invalid_position_raises_with_reason(rigs, position, message):
    with pytest.raises(ValueError, match=message):
        make_flat_game(*rigs, **position)
