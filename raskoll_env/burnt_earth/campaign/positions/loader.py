"""Loading a JSON position into a `CampaignState`, and checking every invariant that the kernels assume."""

from typing import Any

from raskoll_env.burnt_earth.campaign.action_names import WEAPON_SLOT_NAMES
from raskoll_env.burnt_earth.campaign.kernels.careers import DRIVER_ROLE
from raskoll_env.burnt_earth.campaign.kernels.games import get_game_crew, is_participating
from raskoll_env.burnt_earth.campaign.kernels.ranking import finish_campaign
from raskoll_env.burnt_earth.campaign.kernels.shopping import is_shop_open
from raskoll_env.burnt_earth.campaign.observation.garage_encoder import encode_garages
from raskoll_env.burnt_earth.campaign.positions.schema import CampaignPositionSchema, GarageSchema, get_hired_stars
from raskoll_env.burnt_earth.campaign.rule_packing import get_rule_record
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.campaign.state import CampaignState, Garage, Rules, Stage, compute_seat_offset
from raskoll_env.burnt_earth.conversion import copy_fields_to_record, to_bit_set
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.shop import is_valid_pending_weapon
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.positions.loader import load_build, load_members, parse_position
from raskoll_env.burnt_earth.race.positions import loader as race_loader
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import Phase
from raskoll_env.burnt_earth.schema import ROLE_NAMES, require_row_index
from raskoll_env.burnt_earth.skirmish.positions import loader as skirmish_loader
from raskoll_env.core.validation.errors import prefix_errors, require


def read_position(rules: CampaignRules, position: Any, campaign: CampaignState) -> None:
    """Write `position` into the opening position `campaign`, or raise `ValueError` that names the key."""
    schema = parse_position(CampaignPositionSchema, position)
    record, player_count = get_rule_record(rules), rules.players
    with prefix_errors("position"):
        require(len(schema.garages) == player_count, f"garages lists {len(schema.garages)}, not {player_count}")
        _load_stage(record, schema, campaign)
        for seat, garage in enumerate(schema.garages):
            with prefix_errors(f"garages.{seat}"):
                _load_garage(rules, record, garage, campaign, seat)
        _load_stars(rules, schema, campaign)
        if campaign.stage == Stage.OVER:
            finish_campaign(campaign, record)
        elif campaign.stage >= Stage.RACE:
            _load_game(rules, record, schema, campaign)
        _load_shop(rules, record, schema, campaign)
    encode_garages(campaign, record)


def _load_stage(record: Rules, schema: CampaignPositionSchema, campaign: CampaignState) -> None:
    played_count = len(schema.results)
    require(
        played_count <= record.game_count, f"results lists {played_count} games of a schedule of {record.game_count}"
    )
    seat_keys = [("first_shopper", schema.first_shopper), ("to_move", schema.to_move)]
    for key, seat in seat_keys + [("results", winner) for winner in schema.results]:
        require((seat or 0) < record.players, f"{key} has {seat}, but there is no such seat")
    copy_fields_to_record(schema, campaign)
    campaign.game_index = played_count
    campaign.player = schema.first_shopper if schema.to_move is None else schema.to_move
    for game_index, winner in enumerate(schema.results):
        campaign.results[game_index] = NO_INDEX if winner is None else winner
    shop_stage = "recovery" if played_count else "outfitting"
    if played_count == record.game_count:
        shop_stage = "over"
    given_games = [game_name for game_name in ("race", "skirmish") if getattr(schema, game_name) is not None]
    stage = schema.stage or next(iter(given_games), shop_stage)
    campaign.stage = Stage[stage.upper()]
    for game_name in ("race", "skirmish"):
        has_position = game_name in given_games
        require(has_position == (stage == game_name), f'a {game_name} goes with the stage "{game_name}", and only that')
    game_stage = "skirmish" if played_count < record.game_count and record.is_skirmish[played_count] else "race"
    valid_stages = [shop_stage, *["salvage"] * (shop_stage == "recovery")]
    valid_stages += [game_stage] * (shop_stage != "over" and not record.autoplay)
    require(stage in valid_stages, f"after {played_count} games the stage is {' or '.join(valid_stages)}")
    max_count = played_count * max(_get_max_rounds(record, game_index) for game_index in range(record.game_count))
    require(schema.rounds <= max_count, f"{played_count} games cannot have had {schema.rounds} rounds")


def _get_max_rounds(record: Rules, game_index: int) -> int:
    return max(record.races[game_index].max_rounds, record.skirmishes[game_index].max_rounds)


def _load_garage(rules: CampaignRules, record: Rules, schema: GarageSchema, campaign: CampaignState, seat: int) -> None:
    garage = campaign.garages[seat]
    load_build(rules, schema, garage.build)
    load_members(rules, record.catalogue, schema.crew if schema.faction else (), garage.crew)
    garage.crew.scrap = schema.scrap
    first_shopper = campaign.first_shopper
    has_turn_left = compute_seat_offset(record, first_shopper, seat) >= compute_seat_offset(
        record, first_shopper, campaign.player
    )
    is_building = campaign.stage == Stage.OUTFITTING and record.opens_with_shop and has_turn_left
    require(
        is_building or garage.build.chassis != NO_ID,
        "a garage needs a faction and a chassis after its first turn to shop",
    )
    is_empty = not (schema.star or schema.upgrades or any(schema.mounts))
    require(garage.build.chassis != NO_ID or is_empty, "a build needs a faction and a chassis")
    if schema.faction:
        _load_careers(schema, campaign, garage)
    kill_tallies = ((schema.destroyed, garage.destroyed, 1), (schema.downed, garage.downed, ROLE_COUNT))
    for key, (kill_counts, stored_tally, max_per_game) in zip(("destroyed", "downed"), kill_tallies, strict=True):
        require(len(kill_counts) in (0, rules.players), f"{key} must have {rules.players} counts, one for each seat")
        for victim, kill_count in enumerate(kill_counts):
            max_count = campaign.game_index * max_per_game * (victim != seat)
            require(
                kill_count <= max_count, f"{key} counts {kill_count} of seat {victim}, over the {max_count} possible"
            )
            stored_tally[victim] = kill_count


def _load_careers(schema: GarageSchema, campaign: CampaignState, garage: Garage) -> None:
    require(garage.crew.members[DRIVER_ROLE].status != CrewStatus.ABSENT, "a crew always has a Driver")
    for member_schema in schema.crew:
        role = ROLE_NAMES.index(member_schema.role)
        member = garage.crew.members[role]
        copy_fields_to_record(member_schema, garage.careers[role])
        with prefix_errors(f"the {member_schema.role}"):
            is_fallen = member.status == CrewStatus.OUT_OF_ACTION
            is_healed = member.status == CrewStatus.FIT and member.health == member.stats.health
            require(is_fallen or is_healed, 'a member of a garage must be "fit" at full Health, or "out_of_action"')
            awaits_roll = member_schema.relieved or campaign.stage in (Stage.SALVAGE, Stage.OVER)
            require(awaits_roll or not is_fallen, 'status "out_of_action" is valid only until the injury rolls')
            require(not member_schema.relieved or campaign.stage == Stage.RACE, "only a race can have relieved = true")
            may_miss_game = campaign.stage not in (Stage.SALVAGE, Stage.OVER) and not member_schema.relieved
            require(
                may_miss_game or not member_schema.knocked_out,
                "knocked_out = true is valid only until the member's missed game is over",
            )
            is_lost_star = role == DRIVER_ROLE and schema.star and (member_schema.knocked_out or is_fallen)
            require(
                not is_lost_star or member_schema.relieved,
                "a Star Driver cannot be knocked_out or out_of_action; list its faction in stars_lost",
            )


def _load_stars(rules: CampaignRules, schema: CampaignPositionSchema, campaign: CampaignState) -> None:
    with prefix_errors("stars_lost"):
        lost_stars = to_bit_set(require_row_index("faction", name, rules.factions) for name in schema.stars_lost)
    hired_stars = get_hired_stars(campaign, rules.players)
    is_unique = hired_stars.bit_count() == sum(garage.star is not None for garage in schema.garages)
    require(is_unique and not lost_stars & hired_stars, "a faction has only one Star Driver")
    campaign.shop.stars_taken = lost_stars | hired_stars


def _load_game(rules: CampaignRules, record: Rules, schema: CampaignPositionSchema, campaign: CampaignState) -> None:
    game_rules, game_index = rules.build_game_rules(campaign.game_index), campaign.game_index
    if schema.race and isinstance(game_rules, RaceRules):
        campaign.race = record.races[game_index].opening
        with prefix_errors("race"):
            race_loader.load_position(game_rules, record.races[game_index], schema.race, campaign.race)
            require(
                campaign.race.phase != Phase.SHOP, 'phase cannot be "shop", because a campaign shops between its games'
            )
            for seat in range(rules.players):
                team = campaign.race.teams[seat]
                is_valid = team.wrecked_by == NO_INDEX or (team.wrecked and team.wrecked_by != seat)
                require(is_valid, f"rigs.{seat}.wrecked_by must be a rival's seat, and requires wrecked = true")
        deciding_seat, is_over = campaign.race.player, campaign.race.over
    elif schema.skirmish and not isinstance(game_rules, RaceRules):
        campaign.skirmish = record.skirmishes[game_index].opening
        with prefix_errors("skirmish"):
            skirmish_loader.load_position(game_rules, record.skirmishes[game_index], schema.skirmish, campaign.skirmish)
        deciding_seat, is_over = campaign.skirmish.player, campaign.skirmish.over
    require(not is_over, "a game that is over belongs in results")
    require(schema.to_move in (None, deciding_seat), f"the game in progress has seat {deciding_seat} to move")
    campaign.player = deciding_seat
    for seat in range(rules.players):
        for role, name in enumerate(ROLE_NAMES):
            is_in_game = get_game_crew(campaign, seat).members[role].status != CrewStatus.ABSENT
            is_missing = is_participating(campaign.garages[seat], role) and not is_in_game
            require(not is_missing, f"the {name} of garages.{seat} is missing from the game")


def _load_shop(rules: CampaignRules, record: Rules, schema: CampaignPositionSchema, campaign: CampaignState) -> None:
    is_shopping = campaign.stage < Stage.RACE
    require(
        is_shopping or not (schema.buying or schema.emptied),
        "buying and emptied require the stage outfitting, salvage or recovery",
    )
    campaign.emptied = to_bit_set(
        require_row_index("weapon slot", slot_name, WEAPON_SLOT_NAMES) for slot_name in schema.emptied
    )
    if schema.buying:
        campaign.shop.pending_weapon = item_id = require_row_index("weapon", schema.buying, rules.weapons)
        garage = campaign.garages[campaign.player]
        is_purchasable = is_valid_pending_weapon(record.catalogue, garage.build, garage.crew, item_id)
        is_open = is_shop_open(campaign, record)
        require(is_open and is_purchasable, f"this seat cannot be buying {schema.buying} for its crew")
