"""Experience, advancements and the injury table."""

from raskoll_env.burnt_earth.campaign.observation.features import MAX_GAMES, MAX_XP
from raskoll_env.burnt_earth.campaign.state import Career, EventType, Garage, Injury, Rules, Stat
from raskoll_env.burnt_earth.kernels.catalogue import MAX_DAMAGE, MAX_FOOT_MOVE, ROLE_COUNT, Role
from raskoll_env.burnt_earth.kernels.crews import MAX_REROLLS, CrewMember, CrewStatus, dismiss_member, hire_member
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.dice import D6, roll_clamped_sum, roll_index
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext

DRIVER_ROLE = Role.DRIVER.value
MIN_TARGET_NUMBER = 2
STAT_COUNT = len(Stat)
INJURABLE_STATS = (Stat.MOVE.value, Stat.AIM.value, Stat.MELEE.value, Stat.SALVAGE.value)


@kernel
def _shift_target_number(target_number: int, step_count: int) -> int:
    return min(max(target_number - step_count, MIN_TARGET_NUMBER), D6)


@kernel
def adjust_stat(member: CrewMember, stat: int, step_count: int) -> int:
    """Improve `stat` of `member` by `step_count` (negative worsens it), within limits, and return its new value."""
    member_stats = member.stats
    if stat == Stat.MOVE:
        member_stats.move = min(max(member_stats.move + step_count, 1), MAX_FOOT_MOVE)
        return member_stats.move
    if stat == Stat.HEALTH:
        member_stats.health = min(member_stats.health + step_count, MAX_DAMAGE)
        member.health = member_stats.health * (member.status == CrewStatus.FIT)
        return member_stats.health
    if stat == Stat.AIM:
        member_stats.aim = _shift_target_number(member_stats.aim, step_count)
        return member_stats.aim
    if stat == Stat.MELEE:
        member_stats.melee = _shift_target_number(member_stats.melee, step_count)
        return member_stats.melee
    if stat == Stat.SALVAGE:
        member_stats.salvage = _shift_target_number(member_stats.salvage, step_count)
        return member_stats.salvage
    member.rerolls = min(member.rerolls + step_count, MAX_REROLLS)
    return member.rerolls


@kernel
def _add_xp(career: Career, xp_gain: int) -> None:
    career.xp = min(career.xp + xp_gain, MAX_XP)


@kernel
def award_experience(
    garage: Garage, rules: Rules, context: StepContext, seat: int, survivor_count: int, has_won: bool
) -> None:
    """Give `survivor_xp`, plus `winner_xp` if `seat` `has_won`, to each role in the bit set `survivor_count`."""
    xp_gain = rules.survivor_xp + rules.winner_xp * has_won
    for role in range(ROLE_COUNT):
        _add_xp(garage.careers[role], xp_gain * has_bit(survivor_count, role))
    if survivor_count and xp_gain:
        emit_event(context, EventType.EXPERIENCE, seat, survivor_count, xp_gain)


@kernel
def roll_advancements(garage: Garage, rules: Rules, context: StepContext, seat: int) -> None:
    """For each member with at least `advance_xp`, spend that XP and improve the stat that 1d6 selects by one step."""
    for role in range(ROLE_COUNT):
        if garage.careers[role].xp >= rules.advance_xp:
            garage.careers[role].xp -= rules.advance_xp
            stat = roll_index(context, D6)
            adjusted_stat = adjust_stat(garage.crew.members[role], stat, 1)
            emit_event(context, EventType.ADVANCEMENT, seat, role, stat, adjusted_stat)


@kernel
def replace_member(garage: Garage, rules: Rules, role: int) -> None:
    """Replace the member in `role` with a new recruit that has no XP or injuries."""
    career = garage.careers[role]
    career.xp = career.injuries = 0
    career.knocked_out = career.relieved = False
    hire_member(rules.catalogue, garage.crew.members[role], role)


@kernel
def remove_member(garage: Garage, rules: Rules, context: StepContext, seat: int, role: int) -> None:
    """Permanently remove the member in `role`, with its weapons. A Driver is replaced at no cost."""
    replace_member(garage, rules, role)
    if role == DRIVER_ROLE:
        emit_event(context, EventType.NEW_DRIVER, seat)
    else:
        dismiss_member(garage.crew.members[role])


@kernel
def _roll_injury(garage: Garage, rules: Rules, context: StepContext, seat: int, role: int) -> None:
    """Roll 1d6 on the injury table for the member in `role`. A member Crippled to 0 Health dies."""
    member, career = garage.crew.members[role], garage.careers[role]
    member.status, member.health = CrewStatus.FIT, member.stats.health
    face = roll_clamped_sum(context, D6, 1, 0, rules.permanent_up_to, rules.knocked_out_up_to + 1)
    if face > rules.knocked_out_up_to:
        _add_xp(career, rules.hero_xp)
        emit_event(context, EventType.INJURY, seat, role, Injury.HEROS_RETURN)
    elif face > rules.crippled_up_to:
        career.knocked_out = True
        emit_event(context, EventType.INJURY, seat, role, Injury.KNOCKED_OUT)
    else:
        is_crippled = face > rules.permanent_up_to
        stat = Stat.HEALTH.value if is_crippled else INJURABLE_STATS[roll_index(context, len(INJURABLE_STATS))]
        injury = Injury.CRIPPLED if is_crippled else Injury.PERMANENT_INJURY
        career.injuries = min(career.injuries + 1, MAX_GAMES)
        adjusted_stat = adjust_stat(member, stat, -1)
        emit_event(context, EventType.INJURY, seat, role, injury, adjusted_stat * STAT_COUNT + stat)
        if member.stats.health == 0:
            emit_event(context, EventType.DEATH, seat, role)
            remove_member(garage, rules, context, seat, role)


@kernel
def roll_injuries(garage: Garage, rules: Rules, context: StepContext, seat: int) -> None:
    """Roll on the injury table for each member of `garage` that is Out of Action."""
    for role in range(ROLE_COUNT):
        if garage.crew.members[role].status == CrewStatus.OUT_OF_ACTION:
            _roll_injury(garage, rules, context, seat, role)
