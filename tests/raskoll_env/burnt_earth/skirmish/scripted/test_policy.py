from tests.raskoll_env.burnt_earth.skirmish.helpers import (
    create_activated_game,
    create_game,
    get_character,
    make_character,
    make_crew,
    play_actions,
)

DISTANT_ENEMY = make_character("mechanic", 22, 22)


def get_bot_action(game):
    return game.action_name(game.ask("scripted"))


def test_bot_shoots_enemy_with_lowest_health():
    defending_crew = make_crew(make_character("driver", 2, 12), make_character("gunner", 10, 10))
    assert get_bot_action(create_activated_game(make_character("gunner", 4, 2), defending_crew)) == "shoot 1 gunner"


def test_bot_walks_to_pile_and_salvages_it():
    game = create_activated_game(make_character("mechanic", 4, 2), DISTANT_ENEMY, rules={"field_piles": [[9, 2]]})
    assert get_bot_action(game) == "move E full"
    assert get_bot_action(play_actions(game, "move E full")) == "salvage"


def test_bot_charges_with_pike():
    game = create_activated_game(make_character("driver", 4, 2, blade="molten_pike"), make_character("driver", 4, 9))
    assert get_bot_action(play_actions(game, get_bot_action(game))) == "melee 1 driver"


def test_bot_avoids_unarmed_melee_with_kragg():
    kragg_build = {"faction": "scorched_earth_clan", "star": "kragg_the_cinderking"}
    game = create_activated_game(
        make_character("gunner", 4, 4), make_crew(make_character("driver", 4, 6), build=kragg_build)
    )
    assert get_bot_action(game).startswith("move")


def test_bot_activates_character_with_most_to_gain():
    attacking_crew = make_crew(make_character("driver", 22, 2), make_character("gunner", 4, 2))
    assert get_bot_action(create_game(attacking_crew, make_character("gunner", 4, 12))) == "activate gunner"


def test_bot_approaches_enemy_unless_leading():
    def get_y_after_move(salvaged_count):
        game = create_activated_game(
            make_crew(make_character("driver", 12, 2), salvaged=salvaged_count), make_character("driver", 12, 23)
        )
        return get_character(play_actions(game, get_bot_action(game)), 0, "driver")["at"][1]

    assert get_y_after_move(0) > 2 == get_y_after_move(2)
