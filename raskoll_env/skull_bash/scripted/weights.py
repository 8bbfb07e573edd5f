"""The record of the bot's evaluation weights. `weights.toml` holds the values."""

import tomllib
from enum import IntEnum
from pathlib import Path
from typing import Annotated

from raskoll_env.core.jit.records import Int32, Record, Row

WEIGHTS_FILE = Path(__file__).with_name("weights.toml")
BOT_WEIGHTS = tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))

VALUE_SCALE = 1000
"""The heuristic value that corresponds to a 75% win probability. Also the denominator of permille weights."""


class Possession(IntEnum):
    """The occupant of the Skull's square, relative to one side."""

    LOOSE = 0
    FRIENDLY = 1
    ENEMY = 2
    FRIENDLY_STUNNED = 3  # a stunned Basher of this side is on the Skull
    ENEMY_STUNNED = 4


WeightByPossession = Annotated[Row[Int32], len(Possession)]


class BotWeights(Record):
    """Evaluation weights, in units of `VALUE_SCALE` unless marked permille."""

    # The status of a Basher.
    basher: Int32
    extra_resilience: Int32  # per point of Resilience above 1
    stunned: Int32
    long_stun: Int32  # the Basher also misses the next round
    last_token: Int32  # one more token would Scrap the Basher
    ready: Int32
    guarding: Int32
    unused_skill: Int32
    exposed: Int32  # League: adjacent to an unstunned enemy, and not on Guard
    exposed_stunned: Int32  # League: stunned and adjacent to an unstunned enemy
    cornered: Int32  # exactly one Free Zone remains

    # The location of a Basher.
    near_skull: WeightByPossession  # per square closer to the Skull
    adjacent_to_skull: WeightByPossession
    stunned_near_skull: Int32  # per square closer to the Skull, for a stunned Basher
    rows_ahead: WeightByPossession  # per row beyond the Skull, up to 3
    rows_behind: WeightByPossession  # per row behind the Skull, up to 3
    skull_in_range: WeightByPossession  # within one move of a square adjacent to the Skull
    scoring_receiver: WeightByPossession  # a teammate could catch a pass and score with its next move

    # The Skull.
    possession: Int32
    progress: Int32  # per row beyond the center
    progress_per_round: Int32  # added to `progress` in each round, so that a defended carrier does not stall
    breakaway_now: Int32  # times the breakaway probability of a holder that is ready in this round
    breakaway_later: Int32
    fumble: Int32  # the cost of losing the Skull
    goal_in_range: Int32  # the holder is within one move of the goal row
    not_carrying: Int32  # the holder has not picked the Skull up
    holder_stunned: Int32  # the holder is stunned
    holder_long_stun: Int32  # the holder also misses the next round
    breakaway_stunned: Int32
    push_threat: Int32  # permille of the possible Pushes of a stunned holder that are attempted
    pushed_off: Int32
    threat: Int32  # permille of the possible attacks on the holder that are attempted
    evade_defender: Int32  # permille of runs that evade each defender
    run_success: Int32  # permille correction of the goal probability of a run
    pass_success: Int32  # permille correction of the goal probability of a pass and a run

    # A loose Skull's value is divided among Bashers in proportion to these claims.
    claim_now: Int32  # the Basher can reach the Skull in this round
    claim_next: Int32  # added if its side activates next
    claim_later: Int32
    claim_far: Int32
    claim_stunned: Int32  # the Basher has just been stunned on the Skull
    claim_recovering: Int32  # added if it can activate in the next round
    claim_contested: Int32  # permille of a claim that remains per contesting enemy
    claim_covered: Int32  # permille of other claims that remains when a stunned Basher is on the Skull

    # Points, initiative and set-up.
    late_point: Int32  # per point of lead, divided by the remaining rounds
    last_point: Int32  # per point of lead in the last round
    last_round: Int32  # permille of the heuristic value that counts in the last round
    going_first: Int32
    front_row: Int32
    center_offset: Int32
    crowding: Int32
    draft_move: Int32
    draft_brawl: Int32
    draft_resilience: Int32
    draft_survives_token: Int32  # Resilience is above 1
    draft_reach: Int32  # the archetype can reach the Skull in round 1
    draft_duplicate: Int32  # per teammate of the same archetype
    draft_skill: Annotated[Row[Int32], 8]
