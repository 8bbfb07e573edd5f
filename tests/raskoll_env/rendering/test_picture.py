import json
from xml.etree import ElementTree

import pytest

import raskoll_env as rk
from raskoll_env.core.presentation.picture import Scene
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.rendering.glyphs import measure_text, truncate_text, wrap_text

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
ARCHETYPE_STATS = {"move": 5, "brawl": 0, "resilience": 5}
RULE_VARIANTS = [
    ("pit_brawl", {"max_rounds": 3}),
    ("pit_brawl", {"width": 3, "length": 5, "team_size": 3, "max_rounds": 3}),
    ("league", {"max_rounds": 2}),
    ("league", {"grid": "hex", "max_rounds": 2}),
    ("league", {"width": 25, "length": 31, "team_size": 12, "max_rounds": 1, "deploy": "random"}),
]


def get_element_ids(game):
    elements = ElementTree.fromstring(game.svg()).iterfind(".//*[@data-spot]")
    return [element.get("data-spot") for element in elements]


def get_svg_labels(game):
    elements = ElementTree.fromstring(game.svg()).iterfind(".//*[@aria-label]")
    return [element.get("aria-label") for element in elements]


def build_adjacent_bashers_game(game="league", rules=None, skull_square=(0, 3), **basher_fields):
    """Return a game with Dog 0 adjacent to Blighter 0, and each team's other Basher far away."""
    archetype_fields = {"archetype": "blocker"} if game == "league" else {}
    dogs = [{**archetype_fields, "square": [5, 6], **basher_fields}, {**archetype_fields, "square": [0, 0]}]
    blighters = [{**archetype_fields, "square": [5, 7]}, {**archetype_fields, "square": [0, 14]}]
    position = {"bashers": [dogs, blighters], "skull": skull_square and list(skull_square)}
    return rk.Game(game, rules, seed=0, position=position)


def get_basher_markup(game):
    """Return the markup of Dog 0 in the Pit, which is a later layer than its card."""
    markups = [layer.sprite.markup for layer in game.picture().layers]
    return [markup for markup in markups if 'data-spot="basher:0,0"' in markup][-1]


@pytest.mark.parametrize(("name", "rules"), RULE_VARIANTS)
def test_pictures_have_constant_even_size_and_contain_layers(name, rules):
    pictures = list(rk.Replay.play(rk.Game(name, rules, seed=1), ["random", "scripted"]).pictures())
    ((width, height),) = {(picture.width, picture.height) for picture in pictures}
    assert width % 2 == height % 2 == 0
    for x, y, sprite in {layer for picture in pictures for layer in picture.layers}:
        assert 0 <= x <= width - sprite.width
        assert 0 <= y <= height - sprite.height
    assert ElementTree.fromstring(pictures[-1].svg()).get("viewBox") == f"0 0 {width} {height}"


@pytest.mark.parametrize(("name", "rules"), RULE_VARIANTS)
def test_each_cell_has_one_element_id(name, rules):
    game = rk.Game(name, rules, seed=0)
    pit_rules = game.rules
    cell_ids = [f"square:{x},{y}" for y in range(pit_rules.length) for x in range(pit_rules.get_row_width(y))]
    assert [element_id for element_id in get_element_ids(game) if element_id.startswith("square:")] == cell_ids


def test_basher_has_element_ids_on_card_and_board():
    assert get_element_ids(build_adjacent_bashers_game()).count("basher:0,0") == 2
    assert get_element_ids(build_adjacent_bashers_game(square=None, scrapped=True)).count("basher:0,0") == 1


def test_svg_is_self_contained():
    svg_root = ElementTree.fromstring(build_adjacent_bashers_game().svg())
    defined_ids = {f"#{element.get('id')}" for element in svg_root.find(f"{SVG_NAMESPACE}defs")}
    assert {use_element.get("href") for use_element in svg_root.iter(f"{SVG_NAMESPACE}use")} == defined_ids
    assert not [
        *svg_root.iter(f"{SVG_NAMESPACE}text"),
        *svg_root.iter(f"{SVG_NAMESPACE}image"),
        *svg_root.iter(f"{SVG_NAMESPACE}style"),
    ]


def test_repr_svg_and_player_views_match_spectator_view():
    game = build_adjacent_bashers_game()
    assert game._repr_svg_() == game.svg() == game.svg(0) == game.svg(1)
    with pytest.raises(ValueError, match="player"):
        game.svg(2)


def test_basher_conditions_render_distinctly():
    games = [
        build_adjacent_bashers_game(),
        build_adjacent_bashers_game(activated=True),
        build_adjacent_bashers_game(guarding=True),
        build_adjacent_bashers_game(tokens=1),
        build_adjacent_bashers_game(tokens=2),
        build_adjacent_bashers_game(carrying=True, skull_square=None),
        build_adjacent_bashers_game(skull_square=(5, 6)),
        build_adjacent_bashers_game(skull_square=(5, 6), tokens=1),
        active_game := build_adjacent_bashers_game(),
    ]
    active_game.step("activate 0")
    assert len({get_basher_markup(game) for game in games}) == len(games)


def test_archetypes_render_distinctly_with_shared_initials():
    rules = rk.load_rules("league", {"archetypes": {"mud_wolf": ARCHETYPE_STATS, "mad_wombat": ARCHETYPE_STATS}})
    basher_markups = {
        get_basher_markup(build_adjacent_bashers_game(rules=rules, archetype=name)).split("</title>")[1]
        for name in rules.archetypes
    }
    assert len(basher_markups) == 9


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", '"onload="x&amp;', "\u9f99<\u738b"])
def test_user_defined_names_are_escaped(name):
    game = rk.Game("league", {"archetypes": {name: ARCHETYPE_STATS}}, seed=0)
    game.step(f"draft {name}")
    svg_root = ElementTree.fromstring(game.svg())
    assert name.title() in get_svg_labels(game)
    assert not [
        element for element in svg_root.iter() if element.tag == f"{SVG_NAMESPACE}script" or "onload" in element.attrib
    ]


def test_last_step_is_rendered_with_dice():
    def render_brawl(dice):
        game = build_adjacent_bashers_game("pit_brawl")
        game.step("activate 0")
        game.step("brawl N", dice=dice)
        assert str(game.events[0]).split()[0] in " ".join(get_svg_labels(game))
        return game.svg()

    assert render_brawl([6, 1]).count("<circle") == render_brawl([3, 1]).count("<circle") + 3


def test_round_losses_and_result_are_rendered():
    assert {"ROUND 1 OF 8", "1 Scrapped"} <= set(
        get_svg_labels(build_adjacent_bashers_game(square=None, scrapped=True))
    )
    game = build_adjacent_bashers_game(square=[5, 13], carrying=True, skull_square=None)
    game.step("activate 0")
    game.step("move N 1")
    assert {"THE RUST DOGS WIN", "Skull to Spike!"} <= set(get_svg_labels(game))


def test_unknown_scene_keys_are_ignored():
    game = build_adjacent_bashers_game()
    rules = json.loads(game.rules.model_dump_json()) | {"weather": "dust_storm"}
    position = json.loads(json.dumps(game.position())) | {"crowd": 3}
    assert GAME_SPECS["league"].draw_scene(Scene(rules, position, [])).svg() == game.svg()


@pytest.mark.parametrize("width", [10**9, '"><script>'])
def test_invalid_scene_raises(width):
    game = build_adjacent_bashers_game()
    with pytest.raises(ValueError, match=r"rules\.width"):
        GAME_SPECS["league"].draw_scene(Scene(game.rules.model_dump() | {"width": width}, game.position(), []))


def test_text_is_truncated_and_wrapped_to_width():
    assert truncate_text("Dog", 14, 100) == "Dog"
    assert truncate_text("W" * 64, 14, 100).endswith("\u2026")
    assert 85 < measure_text(truncate_text("W" * 64, 14, 100), 14) <= 100
    assert wrap_text("Dog 1 runs to (10, 12).", 14, 110) == ["Dog 1 runs to", "(10, 12)."]
