"""The schema of a campaign position, which users write and saved games store, and its conversion from records."""

from typing import Annotated, Any

from pydantic import Field

from raskoll_env.burnt_earth.campaign.action_names import WEAPON_SLOT_NAMES
from raskoll_env.burnt_earth.campaign.kernels.ranking import compute_points, compute_rank_key, count_wins, find_winners
from raskoll_env.burnt_earth.campaign.observation.features import MAX_GAMES, MAX_XP
from raskoll_env.burnt_earth.campaign.rule_packing import get_rule_record
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.campaign.state import WEAPON_SLOT_COUNT, CampaignState, Career, Ending, Rules, Stage
from raskoll_env.burnt_earth.conversion import (
    Name,
    get_row_name,
    make_enum_name_type,
    read_fields_from_record,
    select_by_bits,
    to_bit_set,
    to_optional_seat,
)
from raskoll_env.burnt_earth.kernels.catalogue import MAX_FACTIONS, NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.positions.schema import BuildSchema, MemberSchema, ScrapAmount, dump_build, dump_members
from raskoll_env.burnt_earth.race.positions import schema as race_schema
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import MAX_ROUNDS
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.burnt_earth.skirmish.positions import schema as skirmish_schema
from raskoll_env.burnt_earth.skirmish.positions.schema import Seat
from raskoll_env.burnt_earth.skirmish.state import MAX_CREWS
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import OutcomeSummary
from raskoll_env.core.validation.models import Model, StrictInteger, restore_spelling

StageName: Any = make_enum_name_type(Stage)
WeaponSlotName = Annotated[str, restore_spelling(WEAPON_SLOT_NAMES)]
CountsBySeat = Annotated[tuple[Annotated[StrictInteger, Field(ge=0)], ...], Field(max_length=MAX_CREWS)]


class CareerMemberSchema(MemberSchema):
    """A crew member in a garage. `rerolls` is the number that it starts each game with."""

    xp: StrictInteger = Field(default=0, ge=0, le=MAX_XP)
    injuries: StrictInteger = Field(default=0, ge=0, le=MAX_GAMES)
    knocked_out: bool = False
    relieved: bool = False


class GarageSchema(BuildSchema):
    """One seat's build, crew, Scrap and kills."""

    crew: Annotated[tuple[CareerMemberSchema, ...], Field(max_length=ROLE_COUNT)] = (
        CareerMemberSchema(role="driver"),
        CareerMemberSchema(role="gunner"),
    )
    scrap: ScrapAmount = 0
    destroyed: CountsBySeat = ()  # by the victim's seat
    downed: CountsBySeat = ()
    points: StrictInteger | None = None  # `points`, `wins` and `place` are output only
    wins: StrictInteger | None = None
    place: StrictInteger | None = None


class CampaignPositionSchema(Model):
    """A campaign position."""

    garages: Annotated[tuple[GarageSchema, ...], Field(max_length=MAX_CREWS)]
    results: Annotated[tuple[Seat | None, ...], Field(max_length=MAX_GAMES)] = ()
    stage: StageName | None = None  # default: the given game's stage, or the last shop stage before the next game
    to_move: Seat | None = None  # default: the game's deciding seat, or `first_shopper`
    first_shopper: Seat = 0
    stars_lost: Annotated[tuple[Name, ...], Field(max_length=MAX_FACTIONS)] = ()  # faction names
    buying: Name | None = None  # a crew weapon whose carrier is yet to be chosen
    emptied: Annotated[tuple[WeaponSlotName, ...], Field(max_length=WEAPON_SLOT_COUNT)] = ()
    rounds: StrictInteger = Field(default=0, ge=0, le=MAX_GAMES * MAX_ROUNDS)
    race: race_schema.RacePositionSchema | None = None
    skirmish: skirmish_schema.SkirmishPositionSchema | None = None
    ending: str | None = None  # `ending` and `winners` are output only
    winners: Annotated[tuple[Seat, ...], Field(max_length=MAX_CREWS)] | None = None


def get_hired_stars(campaign: CampaignState, player_count: int) -> int:
    """Return the bit set of the factions whose Star Driver is in a garage."""
    builds = (campaign.garages[seat].build for seat in range(player_count))
    return to_bit_set(build.faction for build in builds if build.star != NO_ID)


def write_position(rules: CampaignRules, campaign: CampaignState) -> dict[str, Any]:
    """Return `campaign` as a JSON object of `CampaignPositionSchema`."""
    record, seats = get_rule_record(rules), range(rules.players)
    game_results = (campaign.results[game_index] for game_index in range(campaign.game_index))
    lost_stars = campaign.shop.stars_taken & ~get_hired_stars(campaign, rules.players)
    position: dict[str, Any] = {
        "stage": get_enum_name(Stage, campaign.stage),
        "to_move": campaign.player,
        "first_shopper": campaign.first_shopper,
        "results": [to_optional_seat(winner) for winner in game_results],
        "rounds": campaign.rounds,
        "stars_lost": select_by_bits(lost_stars, rules.factions),
        "garages": [_dump_garage(rules, record, campaign, seat) for seat in seats],
    }
    if pending_weapon := get_row_name(campaign.shop.pending_weapon, rules.weapons):
        position["buying"] = pending_weapon
    if campaign.emptied:
        position["emptied"] = select_by_bits(campaign.emptied, WEAPON_SLOT_NAMES)
    if campaign.over:
        position["ending"] = get_enum_name(Ending, campaign.ending)
        position["winners"] = select_by_bits(find_winners(campaign, record), seats)
    elif campaign.stage >= Stage.RACE:
        if isinstance(game_rules := rules.build_game_rules(campaign.game_index), RaceRules):
            position["race"] = race_schema.write_position(game_rules, campaign.race)
        else:
            position["skirmish"] = skirmish_schema.write_position(game_rules, campaign.skirmish)
    return position


def _dump_garage(rules: CampaignRules, record: Rules, campaign: CampaignState, seat: int) -> dict[str, Any]:
    garage, seats = campaign.garages[seat], range(rules.players)

    def get_career(member: dict[str, Any]) -> Career:
        return garage.careers[ROLE_NAMES.index(member["role"])]

    member_documents = dump_members(rules, garage.crew)
    rank_keys = [compute_rank_key(campaign, record, other_seat) for other_seat in seats]
    return {
        **dump_build(rules, garage.build),
        "crew": [
            member | read_fields_from_record(CareerMemberSchema, get_career(member)) for member in member_documents
        ],
        "scrap": garage.crew.scrap,
        "destroyed": [garage.destroyed[victim] for victim in seats],
        "downed": [garage.downed[victim] for victim in seats],
        "points": compute_points(campaign, record, seat),
        "wins": count_wins(campaign, seat),
        "place": 1 + sum(rank_key > rank_keys[seat] for rank_key in rank_keys),
    }


def summarize_outcomes(rules: CampaignRules, campaigns: Any) -> OutcomeSummary:
    """Return the ending and the total rounds of each finished position in the record array `campaigns`."""
    return OutcomeSummary.from_arrays(Ending, campaigns["ending"], campaigns["rounds"])
