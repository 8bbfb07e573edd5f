"""The feature blocks that precede the race's and Skirmish's features in a campaign observation."""

from raskoll_env.burnt_earth.kernels.catalogue import (
    CHASSIS_COUNT,
    EFFECT_COUNT,
    MAX_DAMAGE,
    MAX_FACTIONS,
    MAX_FOOT_MOVE,
    MAX_HEALTH,
    MAX_MOUNTS,
    MAX_MOVE_BONUS,
    MAX_MOVE_DICE,
    MAX_RANGE,
    MAX_WEAPONS,
    ROLE_COUNT,
)
from raskoll_env.burnt_earth.kernels.crews import MAX_REROLLS
from raskoll_env.burnt_earth.kernels.garage import PERK_SOURCE_COUNT
from raskoll_env.burnt_earth.race.observation.features import COUNT_LIMIT
from raskoll_env.burnt_earth.race.observation.features import TurnFeature as RaceMoment
from raskoll_env.burnt_earth.race.state import MAX_LAPS, WEAPON_FEATURE_COUNT
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS
from raskoll_env.core.kernel.dice import D6
from raskoll_env.core.kernel.features import Block

MAX_GAMES = 16
MAX_XP = 20
MAX_LEAD = 20
MAX_RIVALS = MAX_CREWS - 1


class CampaignStatusBlock(Block):
    """The campaign's stage and turn order. The first features are a one-hot encoding of `Stage`."""

    OUTFITTING = 0, 1, "The rigs are being built"
    SALVAGE = 0, 1, "Seats are shopping, before the injury rolls"
    RECOVERY = 0, 1, "Seats are shopping, after them"
    RACE = 0, 1, "A game on wheels is on; otherwise the `race.` features are 0, except `result` and `buying`"
    SKIRMISH = 0, 1, "A Skirmish is on; otherwise the `skirmish.` features are 0"
    OVER = 0, 1, "The campaign is over"
    RESULT = -COUNT_LIMIT, COUNT_LIMIT, "The observer's return in hundredths, once it is over"
    GAMES_LEFT = 0, MAX_GAMES, "Games to be finished, any in progress included"
    DECIDER = 0, MAX_RIVALS, "How many seats after the observer the decider sits"
    FIRST_SHOPPER = 0, MAX_RIVALS, "The same for the seat that shops first"
    BUYING = 0, MAX_WEAPONS, "The crew weapon that awaits its carrier, from 1"


class ScheduleEntryBlock(Block):
    """One remaining game of the schedule."""

    RACE = 0, 1, "It is a Race. Game 0 is the present or next one; past the last, all are 0"
    LAST_RIG = 0, 1, "It is Last Rig Standing"
    LAPS = 0, 1, "It is Laps"
    SKIRMISH = 0, 1, "It is a Skirmish"
    LAPS_TO_WIN = 0, MAX_LAPS, "Its `laps`, if it has a finish line"
    ROUNDS = 0, 120, "Its `max_rounds`"


class GarageBlock(Block):
    """One garage's score and rig."""

    POINTS = 0, COUNT_LIMIT, "Its points. Garage 0 is the observer's, and the rest follow by seat"
    LEAD = -MAX_LEAD, MAX_LEAD, "Its points, less those of its best rival"
    WINS = 0, MAX_GAMES, "Games that it has won"
    SCRAP = 0, COUNT_LIMIT, "Scrap held; during a game, what it took there"
    FACTION = 0, MAX_FACTIONS, "Its faction's place in `factions`, from 1"
    CHASSIS = 0, CHASSIS_COUNT, "1 for a Light Racer, 2 a Truck, 3 a Heavy Rig"
    STAR = 0, 1, "It has a Star Driver"
    STAR_TAKEN = 0, 1, "Its faction's Star Driver is hired or lost"
    HEALTH = 0, MAX_HEALTH, "Its rig's Health"
    MOVE_DICE = 0, MAX_MOVE_DICE, "Dice in its movement roll"
    MOVE_BONUS = -MAX_MOVE_BONUS, MAX_MOVE_BONUS, "Added to that roll"
    TO_HIT = 0, D6, "Its To-Hit"
    BLASTS = 0, PERK_SOURCE_COUNT, "Blasts that its destruction can set off"


class RivalRecordBlock(Block):
    """One garage's kills against one rival."""

    DESTROYED = 0, MAX_GAMES, "Times that it has destroyed the rig of the seat this many later"
    DOWNED = 0, MAX_GAMES * ROLE_COUNT, "That seat's crew whom it has put Out of Action on foot"


class CareerBlock(Block):
    """One crew member of a garage."""

    HEALTH = 0, MAX_DAMAGE, "The member's full Health; all are 0 if the role is vacant"
    FALLEN = 0, 1, "It awaits its injury roll"
    KNOCKED_OUT = 0, 1, "It misses the present or next game"
    RELIEVED = 0, 1, "A recruit from a Pit Zone has its place in the present game"
    XP = 0, MAX_XP, "XP not yet spent"
    INJURIES = 0, MAX_GAMES, "Lasting injuries that it has taken"
    MOVE = 0, MAX_FOOT_MOVE, "Its Move in inches"
    AIM = 0, D6, "Its Aim"
    MELEE = 0, D6, "Its Melee"
    SALVAGE = 0, D6, "Its Salvage"
    REROLLS = 0, MAX_REROLLS, "Its re-rolls in each game"
    GUN_RANGE = 0, MAX_RANGE, "Its gun's range in inches"
    GUN_HITS_ON = 0, D6, "Its gun's number to hit"
    GUN_DAMAGE = 0, MAX_DAMAGE, "Its gun's most damage"
    BLADE_DAMAGE = 0, MAX_DAMAGE, "Its melee weapon's damage"


# A campaign's races have no shop and close in the step that ends them, so these two race features are free.
# They show which weapon slots the shopper has emptied, on which the `discard` actions depend.
EMPTIED_MOUNTS_OFFSET = RaceMoment.BUYING.value
EMPTIED_CREW_SLOTS_OFFSET = RaceMoment.RESULT.value
EMPTIED_DESCRIPTIONS = {
    EMPTIED_MOUNTS_OFFSET: "Between games, a bit for each mount that the shopper has emptied on this visit",
    EMPTIED_CREW_SLOTS_OFFSET: "Between games, a bit for each crew gun, then each melee weapon, that the shopper has "
    "discarded on this visit",
}

STATUS_SIZE, SCHEDULE_ENTRY_SIZE, RIVAL_RECORD_SIZE = (
    len(CampaignStatusBlock),
    len(ScheduleEntryBlock),
    len(RivalRecordBlock),
)
CAREER_SIZE = len(CareerBlock)

# Offsets within a garage's features, which begin with its effects.
GARAGE_BLOCK_OFFSET = EFFECT_COUNT
RIVAL_RECORDS_OFFSET = GARAGE_BLOCK_OFFSET + len(GarageBlock)
MOUNTS_OFFSET = RIVAL_RECORDS_OFFSET + MAX_RIVALS * RIVAL_RECORD_SIZE
CREW_OFFSET = MOUNTS_OFFSET + MAX_MOUNTS * WEAPON_FEATURE_COUNT
GARAGE_SIZE = CREW_OFFSET + ROLE_COUNT * CAREER_SIZE

# The campaign's own rule keys that are features.
OBSERVED_RULE_KEYS = (
    "autoplay",
    "win_points",
    "kill_points",
    "income",
    "win_income",
    "survivor_xp",
    "winner_xp",
    "advance_xp",
    "hero_xp",
    "permanent_up_to",
    "crippled_up_to",
    "knocked_out_up_to",
)
RULE_FEATURE_COUNT = len(OBSERVED_RULE_KEYS)
SCHEDULE_SIZE = MAX_GAMES * SCHEDULE_ENTRY_SIZE
GARAGES_OFFSET = STATUS_SIZE + RULE_FEATURE_COUNT + SCHEDULE_SIZE
