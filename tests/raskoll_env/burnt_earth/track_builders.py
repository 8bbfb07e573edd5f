"""Test helpers that convert between tracks and `Terrain` records."""

import numba
import numpy as np

from raskoll_env.burnt_earth.conversion import to_inches
from raskoll_env.burnt_earth.kernels.terrain import Terrain, TokenKind
from raskoll_env.burnt_earth.tracks.generator import generate_circuit
from raskoll_env.burnt_earth.tracks.schema import SHIPPED_TRACKS, TrackRules, pack_track, unpack_track
from raskoll_env.core.jit.ctypes_records import create_record, view_first_record
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.dice import seed_rng_streams
from raskoll_env.core.kernel.event_log import LogBuffer, get_log
from raskoll_env.core.kernel.step_context import StepContext

CIRCUIT_NAMES = [name for name, keys in SHIPPED_TRACKS.items() if "gates" in keys]


def get_shipped_track(name, **overrides):
    """Return the shipped track `name`, with the keys in `overrides` replaced."""
    return TrackRules(**SHIPPED_TRACKS[name] | overrides)


def pack_terrain(track):
    """Return `track` as a `Terrain` record."""
    pack_track(track, terrain := create_record(Terrain))
    return terrain


def unpack_terrain(row):
    """Return the validated track in the one-record array `row`."""
    terrain = view_first_record(row)
    tokens = [
        {"kind": TokenKind(token.kind).name, "at": (to_inches(token.x), to_inches(token.y))}
        | {"radius": to_inches(token.radius)}
        for token in terrain.tokens[: terrain.token_count]
    ]
    return TrackRules(**unpack_track(terrain), tokens=tokens)


@numba.njit
def _fill_circuits(terrains, context, log_address, dice_counts):
    for seed in range(len(terrains)):
        seed_rng_streams(context, np.uint64(seed))
        context.logging_enabled, context.log_address = True, log_address
        get_log(context).face_count = 0
        generate_circuit(terrains[seed], context)
        dice_counts[seed] = get_log(context).face_count


def generate_circuits(seed_count):
    """Return the circuits of seeds 0 to `seed_count - 1`, and the number of dice that each one used."""
    terrains, dice_counts = np.zeros(seed_count, get_dtype(Terrain)), np.zeros(seed_count, int)
    log_buffer = LogBuffer(0, 0)
    _fill_circuits(terrains, np.zeros(1, get_dtype(StepContext))[0], log_buffer.address, dice_counts)
    return terrains, dice_counts
