"""The scripted policy's evaluation weights. Values and costs are fixed-point multiples of one turn of driving."""

from raskoll_env.burnt_earth.kernels.geometry import INCH

TURN_VALUE = 100_000  # The value of one mean move.
MIN_VALUE = -(1 << 31)  # Lower than any value. Values fit the 32 bits of a SIMD lane.
PROBABILITY_SCALE = 6**4  # A probability of 1, exact for up to four dice.


def _to_fixed_point(turn_count: float) -> int:
    return round(turn_count * TURN_VALUE)


# Driving.
FINISH_VALUE = _to_fixed_point(2.5)
HEADING_PENALTY_PERCENT = 22  # Of the progress that a straight move would waste.
REVERSE_PENALTY_PERCENT = 80  # Additionally, of any progress that it would lose.
WALL_AHEAD_COST = _to_fixed_point(0.9)  # When touching a wall head-on.
SPIN_OUT_COST = _to_fixed_point(1.1)  # In addition to the lost distance.
OIL_COST = _to_fixed_point(0.3)
STOP_COST = _to_fixed_point(0.5)  # Expected cost of an early stop.
DRIFT_VALUE = _to_fixed_point(0.1)  # With an enemy nearby.
CORNER_CLEARANCE = INCH // 2  # Between the racing line and a wall's corner.
DETOUR_PENALTY_PERCENT = 35  # Of a lateral shift, for returning to the line.
STATIONARY_CLEARANCE = INCH  # A rig with less clear distance ahead is predicted not to move.
SKID_CUTOFF_PERCENT = 90  # Lookahead prunes skids if a straight move gains this much of the roll.
BEAM_WIDTH = 4  # Candidates evaluated with lookahead.

# Own Health. A rig with h Health has the value `SURVIVAL_VALUE - risk_aversion / h`.
SURVIVAL_VALUE = _to_fixed_point(34)
RISK_AVERSION = _to_fixed_point(7)
THREATENED_RISK_AVERSION = _to_fixed_point(5)  # Added with an armed enemy nearby.
RISK_AVERSION_PER_LEAD_TURN = _to_fixed_point(1.5)  # Added per turn of lead.
ARENA_RISK_AVERSION = _to_fixed_point(14)
ARENA_HEALTH_VALUE = _to_fixed_point(3)  # Added per point of Health.
RISK_HORIZON_TURNS = 10  # Risk aversion decays within this many turns of the finish.
NEAR_ENEMY_RANGE = 16 * INCH

# Combat values in an arena. On a circuit they are scaled by the percentages below.
DAMAGE_VALUE = _to_fixed_point(1.5)
KILL_VALUE = _to_fixed_point(24)
WOUND_VALUE = _to_fixed_point(1.25)
DRIVER_KILL_VALUE = _to_fixed_point(2.5)
GUNNER_KILL_VALUE = _to_fixed_point(2)
STAR_KILL_VALUE = _to_fixed_point(3)
DISABLE_VALUE = _to_fixed_point(3)  # A lost move or a spin-out.
OWN_MEMBER_VALUE = _to_fixed_point(3.5)
BOARDING_VALUE = _to_fixed_point(14)
ONE_USE_COST = _to_fixed_point(1)  # Per point of the spent weapon's damage.
MAX_TARGET_PERCENT = 22  # For an enemy that may finish first.
TARGET_PERCENT_PER_TURN = 5  # Subtracted per turn that the enemy is behind.
MIN_TARGET_PERCENT = 2
NONLETHAL_PERCENT = 100  # For damage that does not destroy, on a circuit.
UNARMED_NONLETHAL_PERCENT = 12  # The same, for a rig without a gun.
UNTHREATENED_COMBAT_PERCENT = 3  # For weapons and crew, with no armed enemy nearby.
OUT_OF_CONTROL_TARGET_PERCENT = 20  # In an arena.
APPROACH_RANGE_PERCENT = 110  # The distance to approach to, relative to gun range.

# Threat avoidance. Percentages apply to the cost of the damage that enemies could deal next turn.
THREAT_PERCENT = 90
RAM_THREAT_PERCENT = 50  # Probability that an enemy close behind rams and hits.
RETREAT_THREAT_PERCENT = 130
MAX_RACE_THREAT_PENALTY = _to_fixed_point(1)
RETREAT_ROUNDS = 8  # An arena's leader retreats during this many final rounds.
THREAT_DECAY_ROUNDS = 25  # With fewer rounds left, the other seats discount threats linearly.
DISTANCE_PER_TARGET_HEALTH = 2 * INCH  # Extra distance accepted for a target with 1 less Health.

# Supplies.
SCRAP_VALUE = _to_fixed_point(0.2)
RECRUIT_SCRAP_VALUE = _to_fixed_point(1.5)
RECRUIT_VALUE = _to_fixed_point(4)
RELOAD_VALUE = _to_fixed_point(3)
DROPPED_TOKEN_VALUE = _to_fixed_point(4.5)  # Directly in an enemy's path.
CARD_COST = _to_fixed_point(0.2)  # For spending a card or the Smoke Chutes.
MIN_NITRO_GAIN_PERCENT = 40  # Of Nitro's distance.
BOOSTER_COST = _to_fixed_point(0.3)
