"""The track schema, track files, and conversion to and from the `Terrain` record."""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from math import dist
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from raskoll_env.burnt_earth.conversion import (
    Heading,
    Inches,
    Point,
    copy_fields_to_record,
    make_enum_name_type,
    to_hundredths,
    to_inches,
)
from raskoll_env.burnt_earth.kernels.circuit import measure_lap
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.kernels.terrain import (
    MAX_GATES,
    MAX_TABLE_SIZE,
    MAX_TRACK_TOKENS,
    MAX_WALLS,
    TRACK_OWNER,
    Terrain,
    TokenKind,
    add_token,
)
from raskoll_env.burnt_earth.tracks.validation import validate_terrain
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.serialization.files import expand_user, read_toml, strip_format_version
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import Model, limit_length, validate_model
from raskoll_env.core.validation.names import to_snake_case

FORMAT_VERSION = 1
MAX_BYTES = 100_000
RESERVED_NAMES = ("auto", "random")  # values of the `track` key that are not rows of `tracks`

TokenKindName: Any = make_enum_name_type(TokenKind)
WallBounds = tuple[Inches, Inches, Inches, Inches]


def _require_elements(*element_names: str) -> BeforeValidator:
    def check_length(raw_value: Any) -> Any:
        if not isinstance(raw_value, list | tuple) or len(raw_value) != len(element_names):
            raise ValueError(f"expected [{', '.join(element_names)}], not {raw_value!r:.60}")
        return raw_value

    return BeforeValidator(check_length)


def _normalize_corners(wall_corners: WallBounds) -> WallBounds:
    (west_x, east_x), (south_y, north_y) = sorted(wall_corners[::2]), sorted(wall_corners[1::2])
    if west_x == east_x or south_y == north_y:
        raise ValueError("a wall needs some thickness: give two opposite corners")
    return west_x, south_y, east_x, north_y


TrackPoint = Annotated[Point, _require_elements("x", "y")]
WallCorners = Annotated[WallBounds, _require_elements("x1", "y1", "x2", "y2"), AfterValidator(_normalize_corners)]
TrackGridSlot = Annotated[tuple[Inches, Inches, Heading], _require_elements("x", "y", "heading")]


class TokenRules(Model):
    """A token that is part of a track."""

    kind: TokenKindName = define_rule(..., "What it is")
    at: TrackPoint = define_rule(..., "Its centre")
    radius: Inches = define_rule(1, "Inches from its centre to its rim", ge=0.25, le=6)


class TrackRules(Model):
    """A circuit, or an arena if it has no gates. Points are in inches from the south-west corner."""

    width: Inches = define_rule(..., "Inches from west to east", ge=12, le=to_inches(MAX_TABLE_SIZE))
    depth: Inches = define_rule(..., "Inches from south to north", ge=12, le=to_inches(MAX_TABLE_SIZE))
    walls: Annotated[tuple[WallCorners, ...], limit_length(MAX_WALLS)] = define_rule(
        (), "Junk Walls, each by two opposite corners"
    )
    gates: Annotated[tuple[TrackPoint, ...], limit_length(MAX_GATES)] = define_rule(
        (), "The points of the reference line in driving order, from the finish line"
    )
    grid: Annotated[tuple[TrackGridSlot, ...], limit_length(MAX_PLAYERS)] = define_rule(
        ..., "Starting places and headings; a game deals the first, one for each player"
    )
    tokens: Annotated[tuple[TokenRules, ...], limit_length(MAX_TRACK_TOKENS)] = define_rule(
        (), "The tokens that lie there from the start"
    )

    @field_validator("gates")
    @classmethod
    def _validate_gates(cls, gates: tuple[Point, ...]) -> tuple[Point, ...]:
        if len(gates) > 1 and gates[0] == gates[-1]:  # the last gate is joined to the first implicitly
            gates = gates[:-1]
        if 0 < len(gates) < 3:
            raise ValueError("a circuit needs at least 3, and an arena has none")
        for index, gate in enumerate(gates):
            if dist(gate, next_gate := gates[(index + 1) % len(gates)]) < 1:
                raise ValueError(f"{list(gate)} and {list(next_gate)} are under an inch apart")
        return gates

    @model_validator(mode="after")
    def _validate_layout(self) -> Self:
        _validate_cached(self)
        return self


def _iterate_points(track: TrackRules) -> Iterator[tuple[str, float, float]]:
    points_by_key: dict[str, Any] = {
        "walls": track.walls,
        "gates": track.gates,
        "grid": [slot[:2] for slot in track.grid],
        "tokens": [token.at for token in track.tokens],
    }
    for key, row in points_by_key.items():
        for index, coordinates in enumerate(row):
            for x, y in zip(coordinates[::2], coordinates[1::2], strict=True):
                yield f"{key}.{index}", x, y


@lru_cache(maxsize=256)  # every change to the rules validates all their tracks again
def _validate_cached(track: TrackRules) -> None:
    for key, x, y in _iterate_points(track):
        if not (0 <= x <= track.width and 0 <= y <= track.depth):
            raise ValueError(f"{key}: [{x:g}, {y:g}] is off the table of {track.width:g} by {track.depth:g}")
    pack_track(track, terrain := create_record(Terrain))
    validate_terrain(terrain)


def _read_track_keys(path: Path) -> dict[str, Any]:
    track_keys = read_toml(path, MAX_BYTES)
    with prefix_errors(path):
        return strip_format_version(track_keys, FORMAT_VERSION, TrackRules)


def read_track(path: Path) -> dict[str, Any]:
    """Read and validate the track file at `path`, and return every key of `TrackRules`."""
    return validate_model(TrackRules, _read_track_keys(path), str(path)).model_dump()


def inline_track_file(rule_changes: dict[str, Any], base_tracks: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Return `rule_changes` with a `track` that names a file replaced by a new row of `tracks`.

    The row is named after the file (`yard.toml` gives `yard_toml`). If a different track has that name, a number is
    appended (`yard_toml_2`), so a file never replaces another track.

    Args:
        rule_changes: The user's rule changes.
        base_tracks: The `tracks` of the rules that `rule_changes` modifies.
        directory: The directory that a relative path starts from.
    """
    track, tracks = rule_changes.get("track"), rule_changes.get("tracks", {})
    is_path = isinstance(track, os.PathLike) or (isinstance(track, str) and track.lower().endswith(".toml"))
    if track is None or not is_path or not isinstance(tracks, dict):
        return rule_changes
    path = directory / expand_user(track)
    track_keys, existing_tracks = read_track(path), dict.fromkeys(RESERVED_NAMES) | base_tracks | tracks
    stem = to_snake_case(path.name).replace(".", "_")[-60:]  # a dot would make the name a nested key
    candidate_names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    name = next(name for name in candidate_names if existing_tracks.get(name, track_keys) == track_keys)
    return rule_changes | {"track": name, "tracks": tracks | {name: track_keys}}


SHIPPED_TRACKS: dict[str, Any] = {
    name: _read_track_keys(Path(__file__).with_name(f"{name}.toml"))
    for name in ("oval", "dogleg", "switchback", "arena")
}


def pack_track(track: TrackRules, terrain: Terrain) -> None:
    """Write `track` into a zero-filled `terrain`."""
    copy_fields_to_record(track, terrain)
    terrain.wall_count, terrain.gate_count = len(track.walls), len(track.gates)
    terrain.slot_count = len(track.grid)
    for index, wall_bounds in enumerate(track.walls):
        wall = terrain.walls[index]
        wall.west, wall.south, wall.east, wall.north = map(to_hundredths, wall_bounds)
    for index, gate_point in enumerate(track.gates):
        terrain.gates[index].x, terrain.gates[index].y = map(to_hundredths, gate_point)
    for index, (x, y, heading) in enumerate(track.grid):
        slot = terrain.grid[index]
        slot.x, slot.y, slot.heading = to_hundredths(x), to_hundredths(y), HEADING_NAMES.index(heading)
    for token in track.tokens:
        x, y, radius = map(to_hundredths, (*token.at, token.radius))
        add_token(terrain, TokenKind[token.kind.upper()], x, y, radius, TRACK_OWNER)
    measure_lap(terrain)


def unpack_track(terrain: Terrain) -> dict[str, Any]:
    """Return the keys of `TrackRules` for `terrain`, except `tokens`, which change during a game."""
    walls = (terrain.walls[index] for index in range(terrain.wall_count))
    gates = (terrain.gates[index] for index in range(terrain.gate_count))
    grid_slots = (terrain.grid[index] for index in range(terrain.slot_count))
    return {
        "width": to_inches(terrain.width),
        "depth": to_inches(terrain.depth),
        "walls": [[*map(to_inches, (wall.west, wall.south, wall.east, wall.north))] for wall in walls],
        "gates": [[to_inches(gate.x), to_inches(gate.y)] for gate in gates],
        "grid": [[to_inches(slot.x), to_inches(slot.y), HEADING_NAMES[slot.heading]] for slot in grid_slots],
    }
