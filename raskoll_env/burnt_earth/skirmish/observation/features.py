"""The feature blocks of an observation, and their offsets."""

from raskoll_env.burnt_earth.kernels.catalogue import MAX_DAMAGE, MAX_RANGE, ROLE_COUNT, Effect
from raskoll_env.burnt_earth.kernels.crews import MAX_REROLLS
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.skirmish.state import (
    HEADING_COUNT,
    MAX_CHARACTERS,
    MAX_CREWS,
    MAX_FIELD_SIZE,
    MAX_FIELD_WALLS,
    MAX_FOOT_ACTIONS,
    MAX_PILES,
    MAX_ROUNDS,
    MAX_SALVAGED,
    quantize_length,
)
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.features import Block

MAX_COORDINATE = quantize_length(MAX_FIELD_SIZE * INCH)
MAX_LENGTH = quantize_length(MAX_RANGE * INCH)
MAX_LEAD = 12
MAX_ENEMIES = MAX_CHARACTERS - ROLE_COUNT

OBSERVED_RULE_KEYS = (
    "to_hit",
    "melee_damage",
    "backfire_damage",
    "cover_penalty",
    "foot_actions",
    "foot_salvage",
    "down_points",
    "scrap_points",
)


class FieldFeatures(Block):
    """The dimensions of the field."""

    WIDTH = 0, MAX_COORDINATE, "The length of our edge. All lengths are in grains of 0.32 inches"
    DEPTH = 0, MAX_COORDINATE, "From our edge to the far one"
    BODY_RADIUS = 0, quantize_length(INCH), "The radius of a character"
    PILE_RADIUS = 0, "radius", "The radius of a Scrap Pile"
    WRECK_RADIUS = 0, "radius", "The radius of the wreck; 0 if there is none"
    ADJACENT = 0, MAX_LENGTH, "The rule `adjacent`"
    CHARGE_DISTANCE = 0, MAX_LENGTH, "The rule `charge_distance`"


class WallFeatures(Block):
    """The bounds of one wall."""

    LEFT = 0, MAX_COORDINATE, "Its left side; all are 0 if there is no such wall"
    NEAR = 0, MAX_COORDINATE, "Its near side"
    RIGHT = 0, MAX_COORDINATE, "Its right side"
    FAR = 0, MAX_COORDINATE, "Its far side"


class ArmamentFeatures(Block):
    """The stats of one weapon."""

    RANGE = 0, MAX_LENGTH, "Its range; all are 0 if there is no such weapon"
    HITS_ON = 0, D6, "Its own number to hit"
    DAMAGE = 0, MAX_DAMAGE, "What a hit does to a person"
    CLOSE_RANGE = 0, MAX_LENGTH, "The range of a close hit"
    CLOSE_DAMAGE = 0, MAX_DAMAGE, "What a close hit does"
    DRAG = 0, MAX_LENGTH, "How far a hit pulls the target"
    FLAME = 0, 1, "It is a flame weapon"
    BACKFIRES = 0, 1, "It hurts its user on a 1"
    CHARGE_ONLY = 0, 1, "It is used only in a charge"
    BREAKS = 0, 1, "It is gone once used"


class PhaseFeatures(Block):
    """The current decision, round and activation."""

    DEPLOYING = 0, 1, "A crew's first ready character is to be placed"
    ACTIVATING = 0, 1, "A character is to be activated"
    ACTING = 0, 1, "The active character is to take an action"
    RESULT = -1, 1, "Whether the observer's return is above or below 0, once the game is over"
    ROUND = 0, MAX_ROUNDS, "The round; 0 during deployment"
    ROUNDS_LEFT = 0, MAX_ROUNDS, "Rounds after this one"
    ACTIONS_LEFT = 0, MAX_FOOT_ACTIONS, "The active character's"
    TRAVELLED = 0, MAX_LENGTH, "How far it has moved in this activation"
    WRECK_FIRED = 0, 1, "It has taken its vehicle action"
    ON_PILE = 0, 1, "It stands on a Scrap Pile"


class LandmarkFeatures(Block):
    """The location of the wreck or one Scrap Pile."""

    THERE = 0, 1, "It is on the table; otherwise the rest are 0"
    DX = -MAX_COORDINATE, MAX_COORDINATE, "How far to the right of the focus"
    DY = -MAX_COORDINATE, MAX_COORDINATE, "How far beyond the focus"


class RayFeatures(Block):
    """The clear distance along one heading."""

    CLEAR = 0, "move", "How far a full move would take the active character, along either axis"


class CrewFeatures(Block):
    """The score and effects of one crew."""

    DECIDING = 0, 1, "It decides next"
    EDGE = 0, 3, "Its edge: 0 ours, 1 on our right, 2 opposite, 3 on our left"
    LEAD = -MAX_LEAD, MAX_LEAD, "Its points, less those of the next seat"
    DOWNS = 0, MAX_ENEMIES, "Enemies that it has put Out of Action"
    SALVAGED = 0, MAX_SALVAGED, "Scrap that it has won"
    FELL = 0, MAX_CREWS, "1 if it was wiped out first, and so on"
    FIREPROOF = 0, 1, "It ignores flame damage"
    FLAME_BONUS = *Effect.FLAME_BONUS.bounds, "Added to the damage of its flame weapons"
    BURNING_TOUCH = *Effect.BURNING_TOUCH.bounds, "Flame damage to whoever fights its Driver"
    ALWAYS_IN_COVER = 0, 1, "Its Driver is in cover from every shot"


class StatFeatures(Block):
    """The stats of one fighter."""

    HEALTH = 0, MAX_DAMAGE, "Health left; 0 if it is absent or Out of Action"
    MOVE = 0, "inches", "Its Move in inches, with any boost"
    AIM = 0, D6, "Its Aim"
    MELEE = 0, D6, "Its Melee"
    SALVAGE = 0, D6, "Its Salvage"
    REROLLS = 0, MAX_REROLLS, "Re-rolls left"


class ConditionFeatures(Block):
    """The location and status of one fighter."""

    READY = 0, 1, "It is yet to be deployed, or to activate in this round"
    STANDING = 0, 1, "It is on the table; otherwise its place and distance are 0"
    X = 0, MAX_COORDINATE, "From our left"
    Y = 0, MAX_COORDINATE, "From our edge"
    DX = -MAX_COORDINATE, MAX_COORDINATE, "How far to the right of the focus"
    DY = -MAX_COORDINATE, MAX_COORDINATE, "How far beyond the focus"
    DISTANCE = 0, MAX_COORDINATE, "From the focus, centre to centre"
    ACTIVE = 0, 1, "It is the active character"
    ENEMIES_SEEN = 0, MAX_ENEMIES, "Enemies that it has in sight"
    ENGAGED = 0, 1, "It is adjacent to an enemy, and so cannot shoot"
    IN_SIGHT = 0, 1, "It is an enemy of the active character, and in its sight"
    IN_REACH = 0, 1, "The active character can fight it in melee"
    BEGAN_NEAR = 0, 1, "The active character's melee weapon began too near to charge it"
    SHOT = 0, D6, "The chance in 6 that the active character's gun hits it; 0 if there is no shot"
    WRECK_SHOT = 0, D6, "The same for the wreck's gun"
    THREAT = 0, D6, "The same for its own gun, at the active character"


ARMAMENT_SIZE = len(ArmamentFeatures)
LANDMARK_COUNT = 1 + MAX_PILES  # the wreck comes first
GUN_OFFSET = len(StatFeatures)
BLADE_OFFSET = GUN_OFFSET + ARMAMENT_SIZE
MEMBER_SIZE = BLADE_OFFSET + ARMAMENT_SIZE
CREW_HEADER_SIZE = len(CrewFeatures)
CREW_SIZE = CREW_HEADER_SIZE + ROLE_COUNT * MEMBER_SIZE
CONDITION_SIZE = len(ConditionFeatures)

# `LandmarkFeatures` and `ConditionFeatures` are stored feature-major: one feature of all items, then the next.
STATIC_SIZE = len(OBSERVED_RULE_KEYS) + len(FieldFeatures) + MAX_FIELD_WALLS * len(WallFeatures) + ARMAMENT_SIZE
PHASE_OFFSET = STATIC_SIZE
RAYS_OFFSET = PHASE_OFFSET + len(PhaseFeatures)
LANDMARKS_OFFSET = RAYS_OFFSET + HEADING_COUNT
CONDITIONS_OFFSET = LANDMARKS_OFFSET + LANDMARK_COUNT * len(LandmarkFeatures)
