"""The feature blocks of the observation. Locations are in quarter inches, relative to the observer's rig.

Member names are stored in trained policies, so they must not be renamed.
"""

from raskoll_env.burnt_earth.kernels.catalogue import (
    MAX_DAMAGE,
    MAX_HEALTH,
    MAX_MOVE_BONUS,
    MAX_MOVE_DICE,
    MAX_RANGE,
    MAX_WEAPONS,
    Delivery,
)
from raskoll_env.burnt_earth.race.state import MAX_HAND_SIZE, MAX_LAPS, MAX_SPEED
from raskoll_env.core.kernel.features import Block
from raskoll_env.core.kernel.step_context import MAX_PLAYERS

SHORT_RANGE_LIMIT = 48  # Quarter inches; clips road, token and preview distances.
LONG_RANGE_LIMIT = 120  # Clips gate and rival distances.
TRIG_SCALE = 64  # The encoding of a sine or cosine of 1.
COUNT_LIMIT = 100  # Clips rounds, Scrap and damage.
OBSERVED_GATE_COUNT = 2


class TurnFeature(Block):
    """The phase, the round and the active rig's turn."""

    SHOPPING = 0, 1, "A rig is being built"
    ROLLING = 0, 1, "The booster is on offer, before the roll"
    MOVING = 0, 1, "A manoeuvre is to be chosen"
    STOPPING = 0, 1, "The rig may stop early"
    IN_CONTACT = 0, 1, "A Slingshot Slide is on offer"
    JUMPING = 0, 1, "A stunt is on offer"
    ACTING = 0, 1, "The Action is to be chosen"
    DEAD_EYE = 0, 1, "Dead Eye's shot is to be chosen"
    SETTLING_MELEE = 0, 1, "A melee's winner is to wound or eject"
    HIJACKING = 0, 1, "A hijacker may switch rigs"
    OVER = 0, 1, "The game is over"
    OUR_DECISION = 0, 1, "The observer decides next"
    RESULT = -COUNT_LIMIT, COUNT_LIMIT, "The observer's return in hundredths, once the game is over"
    ROUND = 0, COUNT_LIMIT, "The round, as a percentage of `max_rounds`"
    ROUNDS_LEFT = 0, COUNT_LIMIT, "Rounds after this one"
    CEASEFIRE = 0, 10, "Rounds of ceasefire left, this one included"
    ARENA = 0, 1, "The mode is `last_rig`"
    CLOCK = -1, 1, "In a scenario, 1 if our side wins when time is up, and -1 if it loses"
    LAPS_LEFT = 0, MAX_LAPS, "Our laps still to finish"
    TO_GO = 0, LONG_RANGE_LIMIT, "Inches to the finish, along the reference line"
    DUST_STORM = 0, 1, "A Dust Storm blows in this round"
    OVERHEAT = 0, 1, "Overheat slows this round"
    SPEED = 0, MAX_SPEED, "The active rig's speed in this turn"
    LOW_DIE = 0, 6, "Its lowest movement die, while it may re-roll"
    NEXT_DIE = 0, 6, "Its next lowest, likewise"
    BOOSTED = 0, 1, "It has yet to pay for its booster"
    TRAVELLED = 0, SHORT_RANGE_LIMIT, "How far it has moved"
    LEFT_TO_GO = 0, SHORT_RANGE_LIMIT, "What is left of the leg that it has paused in"
    ACTED = 0, 1, "Its Action is spent"
    STALLED = 0, 1, "It lost its Movement Phase"
    BLOW = 0, MAX_DAMAGE, "The damage that a melee's winner may deal"
    BUYING = 0, MAX_WEAPONS, "The crew weapon that awaits its carrier, from 1"


class RoadFeature(Block):
    """The reference line in the observer's sector."""

    OFFSET = -SHORT_RANGE_LIMIT, SHORT_RANGE_LIMIT, "How far left of the reference line we are"
    COS = -TRIG_SCALE, TRIG_SCALE, "The cosine of the road's direction, from our heading"
    SIN = -TRIG_SCALE, TRIG_SCALE, "Its sine, positive if the road runs to our left"


class GateFeature(Block):
    """One upcoming gate."""

    AHEAD = -LONG_RANGE_LIMIT, LONG_RANGE_LIMIT, "How far ahead the gate is"
    LEFT = -LONG_RANGE_LIMIT, LONG_RANGE_LIMIT, "How far to the left"
    COS = -TRIG_SCALE, TRIG_SCALE, "The cosine of the road's direction beyond it, from our heading"
    SIN = -TRIG_SCALE, TRIG_SCALE, "Its sine"


class RayFeature(Block):
    """A ray cast in one of eight directions."""

    CLEAR = 0, SHORT_RANGE_LIMIT, "The run to a wall or the edge, after this many eighths of a turn left"


class PreviewFeature(Block):
    """One manoeuvre's trajectory. All zeros unless the manoeuvre is legal for the observer."""

    AHEAD = 0, SHORT_RANGE_LIMIT, "How far ahead it would end, if it neither spins out nor stops"
    LEFT = -SHORT_RANGE_LIMIT, SHORT_RANGE_LIMIT, "How far to the left"
    GAIN = -SHORT_RANGE_LIMIT, SHORT_RANGE_LIMIT, "The progress that it would make"
    FACING = -TRIG_SCALE, TRIG_SCALE, "The cosine between the rig and the road at its end"
    CONTACT = -2, 1, "1 if it would stop at a rig, -1 at a wall, and -2 if that is a crash"
    HAZARDS = 0, 3, "The spikes, oil and barrels that it would enter"
    STOP = 0, 1, "It enters a place where the rig may stop"


class TokenFeature(Block):
    """The nearest token of one kind."""

    NEARNESS = 0, SHORT_RANGE_LIMIT, "How near the nearest such token is; 0 if there is none within 12 inches"
    AHEAD = -SHORT_RANGE_LIMIT, SHORT_RANGE_LIMIT, "How far ahead its centre is"
    LEFT = -SHORT_RANGE_LIMIT, SHORT_RANGE_LIMIT, "How far to the left"


class CardFeature(Block):
    """One kind of Tactical Card in a hand."""

    HELD = 0, MAX_HAND_SIZE, "How many of this card; 0 in a hand that is hidden"


class RivalFeature(Block):
    """One rival's pose and relation to the observer."""

    AHEAD = -LONG_RANGE_LIMIT, LONG_RANGE_LIMIT, "How far ahead of us it is"
    LEFT = -LONG_RANGE_LIMIT, LONG_RANGE_LIMIT, "How far to our left"
    GAP = 0, LONG_RANGE_LIMIT, "The range, from edge to edge"
    COS = -TRIG_SCALE, TRIG_SCALE, "The cosine of its heading, from ours"
    SIN = -TRIG_SCALE, TRIG_SCALE, "Its sine"
    LEAD = -LONG_RANGE_LIMIT, LONG_RANGE_LIMIT, "Inches of progress by which it leads us"
    ALLY = 0, 1, "It is on our side"
    BOARDED_BY_US = 0, 1, "Our Passenger is aboard it"
    BOARDING_US = 0, 1, "Its Passenger is aboard our rig"
    IN_CONTACT = 0, 1, "The active rig's move ended against it"


class RigFeature(Block):
    """One rig's status and stats."""

    RUNNING = 0, 1, "It has a crew, and is not destroyed"
    HEALTH = 0, MAX_HEALTH, "Its Health"
    ACTIVE = 0, 1, "It is its turn"
    TO_MOVE = 0, MAX_PLAYERS, "Turns until its own in this round; 0 if it has had it"
    FINISHED = 0, 1, "It has crossed the finish line"
    KILLS = 0, MAX_PLAYERS, "Rigs that its player has destroyed"
    DAMAGE_DEALT = 0, COUNT_LIMIT, "Damage that its player has done to enemies"
    SCRAP = 0, COUNT_LIMIT, "Scrap held"
    CARDS = 0, MAX_HAND_SIZE, "Tactical Cards held"
    AT_WHEEL = 0, 3, "1 for the Driver, 2 the Gunner, 3 the Passenger, 0 nobody"
    OILED = 0, 1, "Oil will spoil its next roll"
    HARPOONED = 0, 1, "It will lose its next move"
    SMOKING = 0, 1, "Its smoke hinders shots"
    EVADING = 0, 1, "Evasive puts it in cover"
    DRIFTED = 0, 2, "Its turns in which a Tokyo Drift still helps a shot"
    BOOSTER_USED = 0, 1, "Its booster is spent"
    SMOKE_USED = 0, 1, "Its smoke is spent"
    HAZARDS_IGNORED = 0, 9, "Of those that it may ignore in a game"
    SPENT_0 = 0, 1, "Mount 0 needs reloading"
    SPENT_1 = 0, 1, "Mount 1 needs reloading"
    CHASSIS = 0, 3, "1 for a Light Racer, 2 a Truck, 3 a Heavy Rig"
    FULL_HEALTH = 0, MAX_HEALTH, "Its starting Health"
    MOVE_DICE = 0, MAX_MOVE_DICE, "Dice in its movement roll"
    MOVE_BONUS = -MAX_MOVE_BONUS, MAX_MOVE_BONUS, "Added to that roll"
    TO_HIT = 0, 6, "Its To-Hit"
    BLAST = 0, COUNT_LIMIT, "The most damage that its destruction can do"


class WeaponFeature(Block):
    """One mounted weapon."""

    DELIVERY = 0, len(Delivery), "Its `delivery`, from 1; 0 if the mount is empty"
    RANGE = 0, MAX_RANGE, "Its range in inches"
    HITS_ON = 0, 6, "Its number to hit; 1 needs no roll"
    DAMAGE = 0, MAX_DAMAGE, "The most damage of a hit"
    BLAST = 0, MAX_RANGE, "Inches of blast"
    FLAME = 0, 1, "It is a flame weapon"
    ONE_USE = 0, 1, "It must be reloaded"
    HINDERS = 0, 1, "It can immobilise, spin or drag its target"


class MemberFeature(Block):
    """One crew member."""

    HEALTH = 0, MAX_DAMAGE, "The member's Health; 0 if it takes no part"
    AIM = 0, 6, "Its Aim"
    MELEE = 0, 6, "Its Melee"
    SALVAGE = 0, 6, "Its Salvage"
    GUN_RANGE = 0, MAX_RANGE, "Its gun's range in inches"
    GUN_HITS_ON = 0, 6, "Its gun's number to hit"
    GUN_DAMAGE = 0, MAX_DAMAGE, "Its gun's most damage"
    BLADE_DAMAGE = 0, MAX_DAMAGE, "Its melee weapon's damage"
