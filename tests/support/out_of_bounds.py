"""Deliberate out-of-bounds accesses, which the bounds-checked process must detect."""

from typing import Annotated

import numba
import numpy as np

import raskoll_env as rk
from raskoll_env.core.jit.linker import UNIT_OPTIONS
from raskoll_env.core.jit.records import Int8, Record, Row, get_dtype, kernel


class Crew(Record):
    health: Annotated[Row[Int8], 3]


class Convoy(Record):
    crews: Annotated[Row[Crew], 2]


@kernel
def get_health(convoy: Convoy, crew_index: int, member_index: int) -> int:
    return convoy.crews[crew_index].health[member_index]


@numba.njit(**UNIT_OPTIONS)
def _read_first_health(convoys, crew_index, member_index):
    return get_health(convoys[0], crew_index, member_index)


def read_health(crew_index, member_index):
    return _read_first_health(np.zeros(4, get_dtype(Convoy)), crew_index, member_index)


def start_with_invalid_rule_index(name):
    """Reset a slot whose rule index is beyond the array of rule records."""
    batch = rk.Batch(name, 1)
    batch._engine.slots["rules"] = 1
    batch.reset()
