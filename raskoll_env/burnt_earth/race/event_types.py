"""The race's event types and the enums used in event details. Member names are stored in replays."""

from enum import IntEnum


class EventType(IntEnum):
    """An event type, numbered after the shop's. `commentary.EVENT_FORMATS` lists the details of each."""

    LINE_UP = 3
    DEAL = 4
    ROUND = 5
    EVENT_CARD = 6
    TOKEN = 7
    WHEEL = 8
    STUCK = 9
    ROLL = 10
    REROLL = 11
    EASE_OFF = 12
    MANOEUVRE = 13
    DRIVE = 14
    PIVOT = 15
    SKID = 16
    SPIN_OUT = 17
    DRIFT = 18
    CONTACT = 19
    SLINGSHOT = 20
    STOP = 21
    HAZARD = 22
    STUNT = 23
    OVERTAKE = 24
    LAP = 25
    ATTACK = 26
    AIM = 27
    RAM = 28
    ARMOUR = 29
    DAMAGE = 30
    SCORCH = 31
    IMMOBILISE = 32
    DRAG = 33
    DESTROYED = 34
    EXPLOSION = 35
    BLAST = 36
    WOUND = 37
    BOARD = 38
    MELEE = 39
    EJECT = 40
    HIJACK = 41
    SWITCH = 42
    OUT_OF_CONTROL = 43
    HEAL = 44
    REPAIR = 45
    RELOAD = 46
    RECRUIT = 47
    SALVAGE = 48
    SMOKE = 49
    CARD = 50
    GOD = 51
    RESULT = 52
    TOKEN_EVICTED = 53
    ABILITY = 54
    STUN = 55
    LOST_TURN = 56
    PUSH = 57
    BONUS_MOVE = 58
    SCRAP = 59


class EventCard(IntEnum):
    """A card of the Event Phase."""

    DUST_STORM = 0
    OIL_LEAK = 1
    FALLING_JUNK = 2
    OVERHEAT = 3
    A_GOD_NOTICES = 4
    WINDFALL = 5


EVENT_CARD_COUNT = len(EventCard)


class DamageCause(IntEnum):
    """The cause of damage to a rig. Armour applies only to causes below `PIERCING_HIT`."""

    WEAPON = 0
    BLAST = 1
    RAM = 2
    SLINGSHOT_SLIDE = 3
    BURNING_TOUCH = 4
    PIERCING_HIT = 5
    SPIKE_STRIP = 6
    CRASH = 7
    HEAD_ON = 8
    RAM_BOOST = 9
    OWN_SLINGSHOT = 10
    BOOSTER = 11
    STUNT = 12
    A_GOD_NOTICES = 13
    ABILITY = 14


class HealingSource(IntEnum):
    """The source of a rig's regained Health."""

    REPAIR_BAY = 0
    PIT_REPAIR = 1
    FIELD_REPAIR = 2
    FIELD_PATCH = 3
    TINKERING = 4
    ABILITY = 5
