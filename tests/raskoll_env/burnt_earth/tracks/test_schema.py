"""The shipped tracks, track files and track validation."""

import tomllib
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.tracks.schema import SHIPPED_TRACKS, TrackRules, read_track, unpack_track
from raskoll_env.core.validation.models import validate_model
from tests.raskoll_env.burnt_earth import reference_geometry
from tests.raskoll_env.burnt_earth.track_builders import CIRCUIT_NAMES, get_shipped_track, pack_terrain

FIXTURE_PATH = Path(__file__).parent / "fixtures" / "track-1.toml"
FIXTURE_TEXT = FIXTURE_PATH.read_text("utf-8")
OVAL_TRACK = SHIPPED_TRACKS["oval"]
INFIELD_WALL, OVAL_GATES = OVAL_TRACK["walls"][0], OVAL_TRACK["gates"]
SINGLE_SLOT_GRID = [[17, 4, "E"]]


@pytest.fixture
def read_track_text(tmp_path):
    def write_and_read(file_content):
        (path := tmp_path / "my.toml").write_bytes(file_content.encode(errors="surrogateescape"))
        return read_track(path)

    return write_and_read


@pytest.mark.parametrize("name", CIRCUIT_NAMES)
def test_shipped_circuit_has_standard_tokens_and_hazard_free_route(name):
    track = get_shipped_track(name)
    assert Counter((token.kind, token.radius) for token in track.tokens) == {
        ("spike_strip", 1): 2,
        ("oil_slick", 1): 2,
        ("jump_ramp", 1): 1,
        ("repair_bay", 1): 1,
        ("scrap_pile", 1): 2,
        ("pit_zone", 1.5): 1,
        ("rough_ground", 1.5): 2,
        ("dust", 1.5): 2,
    }
    assert all(reference_geometry.measure_clearance(track, *token.at) >= token.radius for token in track.tokens)
    assert reference_geometry.has_clear_route(track)
    assert reference_geometry.is_star_start_clear(track)
    assert len(track.grid) == 8


@pytest.mark.parametrize(
    ("name", "line_length", "shortest_lap", "total_angle"),
    [("oval", 88, 61, 360), ("dogleg", 100, 67, -360), ("switchback", 104, 66, 360)],
)
def test_shipped_circuit_has_documented_length_and_direction(name, line_length, shortest_lap, total_angle):
    track = get_shipped_track(name)
    assert pack_terrain(track).lap_length == line_length * 100
    assert round(reference_geometry.measure_shortest_lap(track)) == shortest_lap
    assert reference_geometry.compute_bend_angles(track).sum() == total_angle


@pytest.mark.parametrize(("seat_count", "quarter_turns"), [(2, 2), (4, 1), (8, 1)])
def test_arena_has_rotational_symmetry(seat_count, quarter_turns):
    arena = get_shipped_track("arena")
    walls, grid_slots = set(arena.walls), set(arena.grid[:seat_count])
    rotated_headings = {heading: HEADING_NAMES[index - 6] for index, heading in enumerate(HEADING_NAMES)}
    for _ in range(quarter_turns):
        walls = {
            (24 - north_edge, west_edge, 24 - south_edge, east_edge)
            for west_edge, south_edge, east_edge, north_edge in walls
        }
        grid_slots = {(24 - y, x, rotated_headings[heading]) for x, y, heading in grid_slots}
    assert (walls, grid_slots) == (set(arena.walls), set(arena.grid[:seat_count]))
    assert [(token.kind, token.at) for token in arena.tokens] == [("repair_bay", (12, 12))]


@pytest.mark.parametrize("name", SHIPPED_TRACKS)
def test_track_round_trips_through_record(name):
    track = get_shipped_track(name)
    assert TrackRules(**unpack_track(pack_terrain(track)), tokens=track.tokens) == track


def test_read_track_loads_format_version_1():
    track = read_track(FIXTURE_PATH)
    assert set(track) == set(TrackRules.model_fields)
    assert (track["width"], track["gates"][1], track["grid"][3]) == (30, (26.5, 4), (12, 3, "E"))
    assert track["tokens"][0] == {"kind": "spike_strip", "at": (20, 6.5), "radius": 1}


@pytest.mark.parametrize(
    ("original_text", "replacement_text"),
    [
        ("format_version", "\ufeffformat_version"),
        ("\n", "\r\n"),
        ("format_version = 1\n", ""),
        ("spike_strip", "Spike Strip"),
        ("width = 30", "Width = 30.0"),
        ("kind", "Kind"),
        ('"E"', '" e"'),
        ("[7, 8, 23, 14]", "[23, 14, 7, 8]"),
        ("[7, 8, 23, 14]", "[7, 14, 23, 8]"),
        ("[3.5, 4]]", "[3.5, 4], [15, 4]]"),
    ],
)
def test_read_track_normalizes_equivalent_spellings(read_track_text, original_text, replacement_text):
    assert original_text in FIXTURE_TEXT
    assert read_track_text(FIXTURE_TEXT.replace(original_text, replacement_text)) == read_track(FIXTURE_PATH)


@pytest.mark.parametrize(
    ("file_content", "message"),
    [
        (FIXTURE_TEXT.replace("version = 1", "version = 2"), "format_version is 2, but this release reads"),
        (FIXTURE_TEXT.replace("walls", "wall"), "unknown key 'wall'; did you mean 'walls'"),
        (FIXTURE_TEXT + "Width = 31", "'width' and 'Width' are the same key"),
        (FIXTURE_TEXT + "width 31", r"\(at line 11"),
        (FIXTURE_TEXT + "# \udce9", "not UTF-8"),
        (FIXTURE_TEXT + "#" * 100_000, "larger than the limit"),
        ("", "width: Field required"),
    ],
    ids=range(7),
)
def test_read_track_error_names_file_and_cause(read_track_text, file_content, message):
    with pytest.raises(ValueError, match=rf"my\.toml: .*{message}"):
        read_track_text(file_content)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"width": 121}, "width: .* less than or equal to 120"),
        ({"depth": float("nan")}, "depth: .* finite"),
        ({"depth": True}, "depth: expected a number"),
        ({"walls": [INFIELD_WALL] * 17}, "walls: there are 17, over the limit of 16"),
        ({"walls": INFIELD_WALL}, r"walls.0: expected \[x1, y1, x2, y2\], not 8"),
        ({"walls": [[8, 8, 28, 8]]}, "walls.0: a wall needs some thickness"),
        ({"walls": [INFIELD_WALL, [0, 0, 1, 1e9]]}, "walls.1: .* off the table of 36 by 24"),
        ({"walls": [INFIELD_WALL, [24, 0, 25, 8]]}, r"gates.0: .* \[18, 4\] to \[32, 4\] hits a wall"),
        ({"walls": [INFIELD_WALL, [24, 0, 25, 3.5]]}, "gates.0: .* too near a wall"),
        ({"gates": OVAL_GATES * 10_000}, "gates: there are 50,000, over the limit of 24"),
        ({"gates": OVAL_GATES[:2]}, "gates: a circuit needs at least 3"),
        ({"gates": [OVAL_GATES[0], *OVAL_GATES]}, "gates: .* under an inch apart"),
        ({"gates": [OVAL_GATES[0], [24, 0.5], *OVAL_GATES[1:]]}, "gates.1: .* leaves no room"),
        ({"gates": [OVAL_GATES[0], [30, 4], [24, 4], *OVAL_GATES[1:]]}, "gates.1: the line doubles back"),
        ({"gates": OVAL_GATES * 2}, "gates: .* cuts the lap short"),
        ({"gates": [OVAL_GATES[0], *OVAL_GATES[:0:-1]]}, r"grid.0: \[17, 7\] is not just behind the finish"),
        ({"walls": []}, "gates: .* cuts the lap short"),
        ({"walls": [[17, 11, 19, 13]]}, "gates: .* cuts the lap short"),
        ({"walls": [[8, 8, 17.1, 16], [18.3, 8, 28, 16]]}, "gates: .* cuts the lap short"),
        ({"gates": [[18, 2], [22, 2], [22, 6], [12, 6], [12, 2]]}, "gates: a lap is 28 inches"),
        ({"grid": []}, "grid: there are no slots"),
        ({"grid": SINGLE_SLOT_GRID * 9}, "grid: there are 9, over the limit of 8"),
        ({"grid": [[17, 4]]}, r"grid.0: expected \[x, y, heading\]"),
        ({"grid": [[17, 4, "up"]]}, "grid.0.2: .*'NE'"),
        ({"grid": [*SINGLE_SLOT_GRID, [16, 5, "E"]]}, r"grid: \[17, 4\] and \[16, 5\] overlap"),
        ({"grid": [[17, 7.5, "E"]]}, "grid.0: a wall or the edge leaves no room"),
        ({"grid": [[-1, 4, "E"]]}, "grid.0: .* off the table"),
        ({"grid": [[18, 4, "E"]]}, "grid.0: .* not just behind the finish line"),
        ({"grid": [[32, 12, "N"]]}, "grid.0: .* not just behind the finish line"),
        (
            {"walls": [INFIELD_WALL, [13, 0, 14, 3], [13, 2.5, 19, 3], [18, 0, 19, 3]]} | {"grid": [[16, 1, "E"]]},
            r"grid.0: walls cut \[16, 1\] off from the road",
        ),
        (
            {"gates": [], "walls": [[16, 1.5, 16.5, 24]], "grid": [[3, 3, "E"], [30, 3, "W"]]},
            "grid.1: walls cut .* off from the first slot",
        ),
        ({"tokens": [{"kind": "dust", "at": [37, 4]}]}, "tokens.0: .* off the table"),
        ({"tokens": [{"kind": "lava", "at": [3, 4]}]}, "tokens.0.kind: .*'spike_strip'"),
        ({"tokens": [{"kind": "dust", "at": [3, 4], "radius": 0}]}, "tokens.0.radius"),
        ({"tokens": OVAL_TRACK["tokens"] * 2}, "tokens: there are 26, over the limit of 24"),
    ],
)
def test_invalid_track_is_rejected_with_reason(overrides, message):
    with pytest.raises(ValueError, match=message):
        validate_model(TrackRules, OVAL_TRACK | overrides, "track")


@pytest.mark.parametrize(
    "overrides",
    [
        pytest.param({"gates": []}, id="an arena round the block"),
        pytest.param({"grid": SINGLE_SLOT_GRID}, id="one slot"),
        pytest.param({"grid": [[4, 10, "S"]]}, id="a grid round the last corner"),
        pytest.param({"walls": [INFIELD_WALL, [22, 5.5, 24, 6]]}, id="an island in the road"),
        pytest.param({"walls": [[8, 11.9, 28, 12.1]]}, id="a thin infield"),
        pytest.param({"walls": [[8, 8, 17.6, 16], [18.4, 8, 28, 16]]}, id="a crack in the wall"),
        pytest.param(
            {"walls": [[8, 8, 28, 9], [8, 15, 28, 16], [8, 8, 9, 16], [27, 8, 28, 16]]},
            id="a hollow infield",
        ),
        pytest.param(
            {"gates": [[18, 4], [31, 4], [32, 5], [32, 19], [31, 20], [4, 20], [4, 4]]},
            id="rounded corners",
        ),
        pytest.param({"width": 60, "depth": 50}, id="a wide run-off"),
        pytest.param({"gates": [[18, 7], [29, 7], [29, 17], [7, 17], [7, 7]]}, id="an inside line"),
        pytest.param(
            {"gates": [[18, 4], [28, 4], [33, 9], [32, 17], [27, 21], [8, 20], [3, 14], [6, 4]]},
            id="a freehand line",
        ),
        pytest.param(
            {"width": 120, "depth": 120, "walls": [[8, 8, 112, 112]]}
            | {"gates": [[18, 4], [116, 4], [116, 116], [4, 116], [4, 4]]},
            id="the largest table",
        ),
    ],
)
def test_valid_track_is_accepted(overrides):
    track = get_shipped_track("oval", **overrides)
    assert TrackRules(**unpack_track(pack_terrain(track)), tokens=track.tokens) == track


NUMBER_STRATEGY = st.integers(-2, 40) | st.floats() | st.integers()
VALUE_STRATEGY = st.recursive(NUMBER_STRATEGY | st.text(max_size=2), st.lists, max_leaves=12)


@settings(deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["walls", "gates", "grid"]), st.integers(0, 1), VALUE_STRATEGY)
def test_arbitrary_value_is_rejected_or_round_trips(key, index, value):
    keys = tomllib.loads(FIXTURE_TEXT)
    del keys["format_version"]
    keys[key][1][index] = value
    try:
        track = validate_model(TrackRules, keys, "track")
    except ValueError:
        return
    assert TrackRules(**unpack_track(pack_terrain(track)), tokens=track.tokens) == track
