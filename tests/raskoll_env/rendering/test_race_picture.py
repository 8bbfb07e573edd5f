"""The race's picture, and the rendering code that the Burnt Earth games share."""

import json
from xml.etree import ElementTree

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.conversion import format_title, list_enum_names
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race import RACE
from raskoll_env.burnt_earth.rendering import frame, overlays
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.scene import SceneTrack
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.tokens import TOKEN_SVGS
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.presentation.picture import PUBLIC_VIEWER, Scene
from tests.support.play_sessions import build_race, build_rig

RULE_VARIANTS = [
    {"players": 2, "loadout": "shop"},
    {"players": 8, "loadout": "random", "budget": 30, "mode": "last_rig"},
    {"mode": "laps", "track": "random", "ceasefire_rounds": 0},
    {"scenario": "race_ashara", "track": "switchback"},
    {"scenario": "ambush_kragg"},
]
OVAL_VIEWPORT = Viewport.fit_to_box(SceneTrack(width=36, depth=24), frame.TERRAIN_BOX)


def get_svg_labels(svg):
    elements = ElementTree.fromstring(svg).iterfind(".//*[@aria-label]")
    return {element.get("aria-label") for element in elements}


def get_track_layers(game):
    terrain_box = frame.TERRAIN_BOX
    return [
        layer
        for layer in game.picture().layers
        if terrain_box.left <= layer.x < terrain_box.left + terrain_box.width
        and terrain_box.top <= layer.y < terrain_box.top + terrain_box.height
    ]


def build_scene(game, **overrides):
    scene = Scene(json.loads(game.rules.model_dump_json()), game.position(), [])
    return scene._replace(**overrides)


@pytest.mark.parametrize("rules", RULE_VARIANTS)
def test_pictures_have_constant_size_and_contain_layers(rules):
    game = rk.Game("race", rules | {"max_rounds": 8}, seed=2)
    pictures = list(rk.Replay.play(game, ["scripted"] * game.num_players).pictures())
    assert {(picture.width, picture.height) for picture in pictures} == {(1488, 760)}
    for x, y, sprite in {layer for picture in pictures for layer in picture.layers}:
        assert 0 <= x <= frame.PICTURE_WIDTH - sprite.width
        assert 0 <= y <= frame.PICTURE_HEIGHT - sprite.height
    assert "GAME OVER" in get_svg_labels(pictures[-1].svg())


@pytest.mark.parametrize("track_size", [(12, 12), (120, 12), (12, 120), (120, 120), (33.3, 24.7)])
def test_viewport_fits_track_of_any_size(track_size):
    viewport, terrain_box = (
        Viewport.fit_to_box(SceneTrack(width=track_size[0], depth=track_size[1]), frame.TERRAIN_BOX),
        frame.TERRAIN_BOX,
    )
    (left_edge, bottom_edge), (right_edge, top_edge) = viewport.to_pixels((0, 0)), viewport.to_pixels(track_size)
    assert terrain_box.left < left_edge < right_edge < terrain_box.left + terrain_box.width
    assert terrain_box.top < top_edge < bottom_edge < terrain_box.top + terrain_box.height
    assert (right_edge - left_edge) / (bottom_edge - top_edge) == pytest.approx(track_size[0] / track_size[1], rel=0.01)


def test_seats_have_distinct_colors_and_initials():
    assert len({seat_colors.fill for seat_colors in SEAT_COLORS}) == len(SEAT_NAMES)
    assert len({seat_colors.initial for seat_colors in SEAT_COLORS}) == len(SEAT_NAMES)
    assert all(seat.startswith(element.initial) for seat, element in zip(SEAT_NAMES, SEAT_COLORS, strict=True))


def test_token_types_have_distinct_icons_and_legend_entries():
    assert len({TOKEN_SVGS[token_type] for token_type in list_enum_names(TokenKind)}) == len(TokenKind)
    legend = {"Junk Wall", "Wreck", *map(format_title, list_enum_names(TokenKind))}
    assert legend <= get_svg_labels(rk.Game("race", seed=0).svg())


def test_only_circuits_have_finish_line():
    assert 'data-spot="finish"' in rk.Game("race").svg()
    assert 'data-spot="finish"' not in rk.Game("race", {"mode": "last_rig"}).svg()


def test_rig_conditions_render_distinctly():
    conditions = [
        {},
        *({flag: True} for flag in ("oiled", "harpooned", "smoking", "evading")),
        *({"heading": heading} for heading in ("NE", "W")),
        *({"chassis": chassis} for chassis in ("truck", "heavy_rig")),
        *({"fate": fate, "crew": []} for fate in ("destroyed", "out_of_control")),
        {"health": 1},
    ]
    games = [
        build_race(build_rig((4, 12)), build_rig((20, 4), **rig_fields), build_rig((32, 12)))
        for rig_fields in conditions
    ]
    crew = [{"role": "driver"}, {"role": "passenger", "status": "boarding"}]
    games.append(build_race(build_rig((4, 12)), build_rig((20, 4)), build_rig((32, 12), crew=crew, boarded=1)))
    assert len({tuple(get_track_layers(game)) for game in games}) == len(games)


def test_move_renders_path():
    game = build_race(build_rig((20, 2)), build_rig((4, 12)))
    game.step("hard left 1/2", [6])
    assert overlays.draw_trail(OVAL_VIEWPORT, [(20, 2), (23, 2), (23, 5)], SEAT_COLORS[0].fill) in get_track_layers(
        game
    )


@pytest.mark.parametrize(("die_face", "is_hit"), [(6, True), (1, False)])
def test_shot_renders_line(die_face, is_hit):
    game = build_race(build_rig((20, 4), mounts=["nail_spitter"]), build_rig((24, 4)), phase="act")
    game.step("fire mount 0 at rival 0", [die_face])
    assert overlays.draw_shot(OVAL_VIEWPORT, (20, 4), (24, 4), is_hit) in get_track_layers(game)


def test_flame_renders_cone_and_explosion_renders_blast():
    victim_rig = build_rig((26, 4), faction="scorched_earth_clan", health=1)
    game = build_race(build_rig((20, 4), mounts=["flame_belcher"]), victim_rig, build_rig((4, 12)), phase="act")
    game.step("fire mount 0")
    cone = overlays.draw_cone(OVAL_VIEWPORT, [(20.75, 4.75), (26.75, 6), (26.75, 2), (20.75, 3.25)])
    assert {cone, overlays.draw_blast(OVAL_VIEWPORT, (26, 4), 3.75)} <= set(get_track_layers(game))


@pytest.mark.parametrize(
    ("card_visibility", "viewer_seat", "expected_cards"),
    [
        ("hidden", 0, {"Nitro"}),
        ("hidden", 1, {"Evasive"}),
        ("hidden", PUBLIC_VIEWER, set()),
        ("hidden", None, {"Nitro", "Evasive"}),
        ("open", 0, {"Nitro", "Evasive"}),
    ],
)
def test_hand_is_visible_to_owner_and_spectator(card_visibility, viewer_seat, expected_cards):
    rigs = build_rig((20, 4), hand=["nitro"]), build_rig((4, 12), hand=["evasive"])
    svg = RACE.draw_scene(build_scene(build_race(*rigs, rules={"cards": card_visibility}), player=viewer_seat)).svg()
    assert {card for card in ("Nitro", "Evasive") if card in svg} == expected_cards


def test_standings_start_with_leader():
    svg = build_race(build_rig((20, 4)), build_rig((32, 12)), build_rig((25, 4))).svg()
    assert sorted(SEAT_NAMES[:3], key=lambda seat: svg.index(f'aria-label="{seat}"')) == [
        "Blue",
        "Yellow",
        "Red",
    ]


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", '"onload="x&amp;', "{0}[a:b|c]"])
def test_user_defined_names_are_escaped(name):
    rules = {"loadout": "shop", "factions": {name: {"health": 3}}}
    game = rk.Game("race", rules | {"weapons": {name: {"range": 3, "cost": 0}}}, seed=0)
    for action in (f"join {name}", "chassis truck", f"buy {name}"):
        game.step(action)
        svg_root = ElementTree.fromstring(game.svg())
        assert name.title() in get_svg_labels(game.svg())
        assert not [element for element in svg_root.iter() if "script" in element.tag or "onload" in element.attrib]


def test_unknown_scene_keys_and_token_types_are_tolerated():
    game = build_race(build_rig((20, 4)), build_rig((4, 12)))
    assert RACE.draw_scene(build_scene(game, position=game.position() | {"crowd": 3})).svg() == game.svg()
    future_position = game.position() | {"tokens": [{"kind": "quicksand", "at": [3, 3]}], "phase": "gloat"}
    assert "Quicksand" in RACE.draw_scene(build_scene(game, position=future_position)).svg()


@pytest.mark.parametrize("width", [10**9, float("nan"), '"><script>'])
def test_invalid_scene_raises(width):
    position = (game := rk.Game("race")).position()
    position["track"]["width"] = width
    with pytest.raises(ValueError, match=r"track\.width"):
        RACE.draw_scene(build_scene(game, position=position))
