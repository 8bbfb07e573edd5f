"""The rule keys for driving and vehicle combat, which the race shares with the campaign."""

from typing import Annotated, Any, Literal

from pydantic import field_validator

from raskoll_env.burnt_earth.conversion import Inches
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.kernels.terrain import MAX_MODEL_RADIUS
from raskoll_env.burnt_earth.race.state import MAX_HAND_SIZE, MAX_SPEED
from raskoll_env.burnt_earth.schema import RoadRules, define_amount_rule, define_distance_rule, define_roll_rule
from raskoll_env.burnt_earth.tracks.schema import RESERVED_NAMES, SHIPPED_TRACKS, TrackRules
from raskoll_env.burnt_earth.tracks.validation import MIN_MODEL_RADIUS
from raskoll_env.core.rules.schema import define_rule
from raskoll_env.core.validation.models import SnakeCase, StrictInteger, limit_length, validate_row_names

MAX_TRACKS = 32


def _define_speed(default_value: int, description: str) -> Any:
    return define_rule(default_value, description, ge=1, le=MAX_SPEED + 1)


def _define_spin_threshold(default_value: int, description: str) -> Any:
    return define_rule(default_value, description, ge=0, le=6)


def _define_radius(default_value: float, description: str) -> Any:
    return define_rule(default_value, description, ge=0.25, le=3)


class DrivingRules(RoadRules):
    """The switches, distances, roll targets and tracks of any game with rigs."""

    throttle: Annotated[Literal["exact", "up_to"], SnakeCase] = define_rule(
        "exact", "A rig drives its whole roll, or as much of it as it likes"
    )
    goblin_heal: Annotated[Literal["passive", "action"], SnakeCase] = define_rule(
        "passive", "Healing beside an enemy is free, or takes the Action"
    )
    harpoon: Annotated[Literal["one_turn", "until_4plus"], SnakeCase] = define_rule(
        "one_turn", "An immobilised rig loses one move, or more until it rolls `harpoon_target`"
    )
    finish: Annotated[Literal["immediate", "end_of_round"], SnakeCase] = define_rule(
        "immediate", "The first over the line wins at once, or the furthest when the round ends"
    )
    cards: Annotated[Literal["hidden", "open", "off"], SnakeCase] = define_rule(
        "hidden", "Whether Tactical Cards are dealt, and who sees them"
    )
    events: bool = define_rule(True, "Each round opens with the Event Phase")
    boarding: bool = define_rule(True, "Passengers may board")

    rig_radius: Inches = define_rule(
        0.75, "The radius of a rig", ge=MIN_MODEL_RADIUS / INCH, le=MAX_MODEL_RADIUS / INCH
    )
    token_radius: Inches = _define_radius(1, "The radius of spikes, oil or a barrel laid in play")
    rough_radius: Inches = _define_radius(1.5, "The radius of rough ground laid in play")
    short_skid_speed: StrictInteger = _define_speed(9, "The speed from which a Short Skid needs a roll")
    hard_skid_speed: StrictInteger = _define_speed(5, "The speed from which a Hard Skid needs a roll")
    skid_spin: StrictInteger = _define_spin_threshold(1, "A skid spins out on this or less")
    pivot_spin: StrictInteger = _define_spin_threshold(2, "A Pivot spins out on this or less")
    drift_speed: StrictInteger = _define_speed(3, "The least speed for a Tokyo Drift")
    drift_spin: StrictInteger = _define_spin_threshold(1, "Each bend of a Tokyo Drift spins out on this or less")
    drift_bonus: StrictInteger = define_amount_rule(1, "Added to one shot after a Tokyo Drift")
    crash_speed: StrictInteger = _define_speed(5, "The speed from which touching a wall does damage")
    crash_distance: Inches = define_distance_rule(1, "Inches that the rig must also have travelled")
    crash_damage: StrictInteger = define_amount_rule(1, "The damage of a crash")
    ram_distance: Inches = define_distance_rule(2, "Inches of travel before a ram")
    ram_target: StrictInteger = define_roll_rule(4, "The roll for a ram to hit")
    ram_damage: StrictInteger = define_amount_rule(1, "The damage of a ram")
    head_on_damage: StrictInteger = define_amount_rule(1, "What a head-on ram does to the rammer")
    ram_boost_cost: StrictInteger = define_amount_rule(1, "The damage that a Ram Boost costs")
    ram_boost_damage: StrictInteger = define_amount_rule(1, "The damage that a Ram Boost adds")
    slingshot_damage: StrictInteger = define_amount_rule(1, "What a Slingshot Slide does to each rig")
    slingshot_bonus: StrictInteger = define_amount_rule(1, "Inches that a Slingshot Slide gains")
    booster_damage: StrictInteger = define_amount_rule(1, "What a booster does to its rig")
    overtake_reach: Inches = define_distance_rule(2, "Inches within which overtaking can spin a rig out")

    spike_damage: StrictInteger = define_amount_rule(1, "The damage of a Spike Strip")
    barrel_blast: Inches = define_distance_rule(3, "Inches that a barrel which came with the track blasts")
    barrel_damage: StrictInteger = define_amount_rule(1, "The damage of such a barrel")
    ramp_jump: StrictInteger = define_amount_rule(2, "Inches that a Jump Ramp adds")
    stunt_target: StrictInteger = define_roll_rule(4, "The roll for a stunt to pay; a 1 always spins out")
    stunt_scrap: StrictInteger = define_amount_rule(1, "Scrap for a stunt")
    stunt_damage: StrictInteger = define_amount_rule(1, "The damage of a bad landing")
    bay_heal: StrictInteger = define_amount_rule(1, "Health from ending a move in a Repair Bay")
    rough_cost: StrictInteger = define_rule(2, "What each inch of rough ground costs", ge=1, le=4)
    oil_slicks: StrictInteger = define_rule(2, "Slicks that stay behind each rig", ge=1, le=8)
    repair_target: StrictInteger = define_roll_rule(4, "The roll for a repair in a Pit Zone")
    repair_heal: StrictInteger = define_amount_rule(1, "Health from such a repair")
    field_repair_target: StrictInteger = define_roll_rule(4, "The roll for a field repair")
    pile_scrap: StrictInteger = define_amount_rule(1, "Scrap that a rig always gets from a pile")
    salvage_bonus: StrictInteger = define_amount_rule(1, "Further Scrap for a successful Salvage roll")

    armour_target: StrictInteger = define_roll_rule(6, "The roll for armour to hold")
    scorch_target: StrictInteger = define_roll_rule(6, "The roll for flame on a rig to reach one of its crew")
    scorch_damage: StrictInteger = define_amount_rule(1, "The damage that it then does")
    no_gunner_penalty: StrictInteger = define_amount_rule(1, "Taken off a mounted shot by whoever is at the wheel")
    aimed_penalty: StrictInteger = define_amount_rule(1, "Taken off a shot at one of the crew")
    cone_mouth: Inches = define_distance_rule(1.5, "Inches across a cone at the rig")
    cone_end: Inches = define_distance_rule(4, "Inches across its far end")
    harpoon_target: StrictInteger = define_roll_rule(4, "The roll to pull free, when the harpoon holds")
    board_target: StrictInteger = define_roll_rule(4, "The roll to leap aboard; a 1 always falls")
    hijack_target: StrictInteger = define_roll_rule(4, "The roll to hijack a rig with no defenders")
    wheel_target: StrictInteger = define_roll_rule(4, "The roll to take over from a lost Driver")
    credit_rounds: StrictInteger = define_rule(2, "Rounds in which damage earns a kill, its own first", ge=1, le=9)

    event_target: StrictInteger = define_roll_rule(6, "The roll that draws an event card")
    leak_distance: Inches = define_distance_rule(4, "Inches ahead of the leader that an Oil Leak appears")
    overheat_penalty: StrictInteger = define_amount_rule(1, "Taken off every move by Overheat")
    god_target: StrictInteger = define_roll_rule(4, "The roll for A God Notices to strike")
    god_damage: StrictInteger = define_amount_rule(1, "The damage that it then does")
    windfall_scrap: StrictInteger = define_amount_rule(1, "Scrap from a Windfall")
    hand_size: StrictInteger = define_rule(2, "Tactical Cards dealt to each player", ge=0, le=MAX_HAND_SIZE)
    nitro_distance: StrictInteger = define_amount_rule(3, "Inches that Nitro moves")
    patch_heal: StrictInteger = define_amount_rule(1, "Health from a Field Patch")
    dead_eye_bonus: StrictInteger = define_amount_rule(1, "Added to a Dead Eye shot")
    lap_tokens: StrictInteger = define_rule(2, "Tokens added after each lap, in laps", ge=0, le=8)
    spot_clearance: Inches = define_distance_rule(3, "Inches from any rig at which a random token may fall")
    tracks: Annotated[dict[str, TrackRules], limit_length(MAX_TRACKS)] = define_rule(
        SHIPPED_TRACKS, f"The tracks, a table each; add your own, up to {MAX_TRACKS} in all"
    )

    @field_validator("tracks")
    @classmethod
    def _validate_track_names(cls, tracks: dict[str, TrackRules]) -> dict[str, TrackRules]:
        validate_row_names(tracks, MAX_TRACKS)
        if reserved_names := tracks.keys() & RESERVED_NAMES:
            raise ValueError(f"the name {min(reserved_names)!r} is reserved")
        return tracks
