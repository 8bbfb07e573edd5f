"""Setting up each scheduled game, and the post-game steps that precede shopping."""

from raskoll_env.burnt_earth.campaign.kernels.careers import (
    DRIVER_ROLE,
    award_experience,
    remove_member,
    roll_advancements,
)
from raskoll_env.burnt_earth.campaign.kernels.ranking import find_winners, finish_campaign
from raskoll_env.burnt_earth.campaign.kernels.shopping import empty_slot
from raskoll_env.burnt_earth.campaign.state import (
    FIRST_BLADE_SLOT,
    FIRST_GUN_SLOT,
    CampaignState,
    EventType,
    Garage,
    Rules,
    Stage,
    iterate_seats,
)
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import (
    Crew,
    CrewMember,
    CrewStatus,
    add_scrap,
    apply_wound,
    dismiss_member,
    hire_member,
)
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def get_game_crew(campaign: CampaignState, seat: int) -> Crew:
    """Return the copy of the crew of `seat` in the current game."""
    if campaign.stage == Stage.RACE:
        return campaign.race.teams[seat].crew
    return campaign.skirmish.sides[seat].crew


@kernel
def set_up_game(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Copy the next game's opening position, and each garage's build and crew into it.

    Knocked out members are left out. A Knocked out Driver is replaced by a stand-in with a new Driver's stats.
    """
    emit_event(context, EventType.GAME, campaign.game_index)
    if rules.is_skirmish[campaign.game_index]:
        campaign.stage, campaign.skirmish = Stage.SKIRMISH, rules.skirmishes[campaign.game_index].opening
    else:
        campaign.stage, campaign.race = Stage.RACE, rules.races[campaign.game_index].opening
    for seat in iterate_seats(rules):
        garage = campaign.garages[seat]
        if campaign.stage == Stage.RACE:
            campaign.race.rigs[seat].build = garage.build
            campaign.race.teams[seat].crew = garage.crew
        else:
            campaign.skirmish.sides[seat].build = garage.build
            campaign.skirmish.sides[seat].crew = garage.crew
        crew_members = get_game_crew(campaign, seat).members
        for role in range(ROLE_COUNT):
            if garage.careers[role].knocked_out:
                dismiss_member(crew_members[role])
        if garage.careers[DRIVER_ROLE].knocked_out:
            hire_member(rules.catalogue, crew_members[DRIVER_ROLE], DRIVER_ROLE)
            emit_event(context, EventType.STAND_IN, seat)


@kernel
def is_participating(garage: Garage, role: int) -> bool:
    """Return whether the garage's member in `role` is hired and not Knocked out."""
    is_hired = garage.crew.members[role].status != CrewStatus.ABSENT
    return is_hired and not garage.careers[role].knocked_out


@kernel
def withdraw_member(garage: Garage, rules: Rules, role: int, game_member: CrewMember) -> None:
    """Copy the lasting state of `game_member` to the garage's member in `role`, at most once a game.

    Broken weapons and being Out of Action carry over. Other wounds do not.
    """
    member, career = garage.crew.members[role], garage.careers[role]
    if is_participating(garage, role) and not career.relieved:
        career.relieved = True
        if game_member.gun == NO_ID and member.gun != NO_ID:
            empty_slot(garage, rules, FIRST_GUN_SLOT + role)
        if game_member.blade == NO_ID:
            empty_slot(garage, rules, FIRST_BLADE_SLOT + role)
        if game_member.status == CrewStatus.OUT_OF_ACTION:
            apply_wound(member, member.health)


@kernel
def _find_game_winner(campaign: CampaignState, rules: Rules) -> int:
    """Return the seat that outranks all others in the current game, or `NOBODY` if first place is shared."""
    for seat in iterate_seats(rules):
        if campaign.stage == Stage.RACE:
            game_return = contract.compute_return(campaign.race, rules.races[campaign.game_index], seat)
        else:
            game_return = contract.compute_return(campaign.skirmish, rules.skirmishes[campaign.game_index], seat)
        if game_return == 1:
            return seat
    return NO_INDEX


@kernel
def _record_kills(campaign: CampaignState, context: StepContext, victim: int) -> None:
    if campaign.stage == Stage.RACE:
        killer_seat = campaign.race.teams[victim].wrecked_by
        if killer_seat != NO_INDEX:
            campaign.garages[killer_seat].destroyed[victim] += 1
            emit_event(context, EventType.KILL, killer_seat, victim)
        return
    for role in range(ROLE_COUNT):
        killer_seat = campaign.skirmish.sides[victim].downed_by[role]
        if killer_seat != NO_INDEX:
            campaign.garages[killer_seat].downed[victim] += 1


@kernel
def _return_crew(campaign: CampaignState, rules: Rules, context: StepContext, seat: int) -> int:
    """Withdraw the crew of `seat`, and return the bit set of the surviving roles.

    A Star Driver who is Out of Action, or whose rig was destroyed, is permanently lost.
    """
    garage, survivor_count = campaign.garages[seat], 0
    for role in range(ROLE_COUNT):
        withdraw_member(garage, rules, role, get_game_crew(campaign, seat).members[role])
        career = garage.careers[role]
        survivor_count |= (career.relieved and garage.crew.members[role].status == CrewStatus.FIT) << role
        career.knocked_out = career.relieved = False
    driver_fell = garage.crew.members[DRIVER_ROLE].status == CrewStatus.OUT_OF_ACTION
    if garage.build.star != NO_ID and (driver_fell or campaign.race.teams[seat].wrecked):
        emit_event(context, EventType.STAR_LOST, seat, garage.build.star)
        garage.build.star = NO_ID
        remove_member(garage, rules, context, seat, DRIVER_ROLE)
        survivor_count &= ~(1 << DRIVER_ROLE)
    return survivor_count


@kernel
def _collect_scrap(campaign: CampaignState, rules: Rules, context: StepContext, seat: int, has_won: bool) -> None:
    crew, final_scrap = campaign.garages[seat].crew, get_game_crew(campaign, seat).scrap
    scrap_change, crew.scrap = final_scrap - crew.scrap, final_scrap
    scrap_income = rules.income + rules.win_income * has_won
    add_scrap(crew, scrap_income)
    emit_event(context, EventType.INCOME, seat, scrap_change, scrap_income, crew.scrap)


@kernel
def finish_game(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Record the current game's winner and kills, then apply experience, advancement and income, each for all seats."""
    winner = campaign.results[campaign.game_index] = _find_game_winner(campaign, rules)
    emit_event(context, EventType.GAME_RESULT, campaign.game_index, winner)
    for seat in iterate_seats(rules):
        _record_kills(campaign, context, seat)
    for seat in iterate_seats(rules):
        survivor_count = _return_crew(campaign, rules, context, seat)
        award_experience(campaign.garages[seat], rules, context, seat, survivor_count, seat == winner)
    for seat in iterate_seats(rules):
        roll_advancements(campaign.garages[seat], rules, context, seat)
    for seat in iterate_seats(rules):
        _collect_scrap(campaign, rules, context, seat, seat == winner)
    campaign.rounds += campaign.race.round + campaign.skirmish.round
    campaign.race, campaign.skirmish = rules.opening.race, rules.opening.skirmish
    campaign.game_index, campaign.stage = campaign.game_index + 1, Stage.SALVAGE
    campaign.first_shopper = (campaign.first_shopper + 1) % rules.players
    if campaign.game_index == rules.game_count:
        finish_campaign(campaign, rules)
        emit_event(context, EventType.CAMPAIGN_RESULT, find_winners(campaign, rules), campaign.ending)
