"""Kernels that refresh the cached features of a garage after it changes."""

from raskoll_env.burnt_earth.campaign.kernels.ranking import compute_lead, compute_points, count_wins
from raskoll_env.burnt_earth.campaign.observation.features import (
    CAREER_SIZE,
    CREW_OFFSET,
    GARAGE_BLOCK_OFFSET,
    MAX_LEAD,
    MOUNTS_OFFSET,
    RIVAL_RECORD_SIZE,
    RIVAL_RECORDS_OFFSET,
    CareerBlock,
    GarageBlock,
    RivalRecordBlock,
)
from raskoll_env.burnt_earth.campaign.state import CampaignState, Garage, Rules, iterate_seats
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, NO_ID, ROLE_COUNT
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import Build, get_blast_sources, get_rig_stats, sum_effects
from raskoll_env.burnt_earth.race.observation.features import COUNT_LIMIT, WeaponFeature
from raskoll_env.burnt_earth.race.state import WEAPON_FEATURE_COUNT
from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel.bits import count_bits, has_bit


@kernel
def encode_garages(campaign: CampaignState, rules: Rules) -> None:
    """Refresh the cached features of every garage."""
    for seat in iterate_seats(rules):
        encode_garage(campaign, rules, seat)


@kernel
def encode_garage(campaign: CampaignState, rules: Rules, seat: int) -> None:
    """Refresh the cached features of the garage of `seat`. They stay 0 until it has a faction."""
    garage, features = campaign.garages[seat], campaign.garage_features[seat].values
    if garage.build.faction != NO_ID:
        _encode_standing(campaign, rules, seat, features)
        _encode_rig(rules, garage.build, features)
        for role in range(ROLE_COUNT):
            _encode_member(rules, garage, role, features)


@kernel
def _encode_standing(campaign: CampaignState, rules: Rules, seat: int, features: Row[int]) -> None:
    garage, offset = campaign.garages[seat], GARAGE_BLOCK_OFFSET
    is_star_taken = has_bit(campaign.shop.stars_taken, garage.build.faction)
    features[offset + GarageBlock.POINTS.value] = min(compute_points(campaign, rules, seat), COUNT_LIMIT)
    features[offset + GarageBlock.LEAD.value] = min(max(compute_lead(campaign, rules, seat), -MAX_LEAD), MAX_LEAD)
    features[offset + GarageBlock.WINS.value] = count_wins(campaign, seat)
    features[offset + GarageBlock.SCRAP.value] = min(garage.crew.scrap, COUNT_LIMIT)
    features[offset + GarageBlock.STAR_TAKEN.value] = is_star_taken
    for seat_offset in range(1, rules.players):
        rival, offset = (
            (seat + seat_offset) % rules.players,
            RIVAL_RECORDS_OFFSET + (seat_offset - 1) * RIVAL_RECORD_SIZE,
        )
        features[offset + RivalRecordBlock.DESTROYED.value] = garage.destroyed[rival]
        features[offset + RivalRecordBlock.DOWNED.value] = garage.downed[rival]


@kernel
def _encode_rig(rules: Rules, build: Build, features: Row[int]) -> None:
    rig_stats, offset = get_rig_stats(rules.catalogue, build), GARAGE_BLOCK_OFFSET
    sum_effects(rules.catalogue, build, True, features)
    features[offset + GarageBlock.FACTION.value] = build.faction + 1
    features[offset + GarageBlock.CHASSIS.value] = build.chassis + 1
    features[offset + GarageBlock.STAR.value] = build.star != NO_ID
    features[offset + GarageBlock.HEALTH.value] = rig_stats.health
    features[offset + GarageBlock.MOVE_DICE.value] = rig_stats.move_dice
    features[offset + GarageBlock.MOVE_BONUS.value] = rig_stats.move_bonus
    features[offset + GarageBlock.TO_HIT.value] = rig_stats.to_hit
    features[offset + GarageBlock.BLASTS.value] = count_bits(get_blast_sources(rules.catalogue, build, True))
    for mount in range(MAX_MOUNTS):
        weapon_features = rules.loadout_rules.weapon_features[build.mounts[mount] + 1].values
        for index in range(WEAPON_FEATURE_COUNT):
            features[MOUNTS_OFFSET + mount * WEAPON_FEATURE_COUNT + index] = weapon_features[index]


@kernel
def _encode_member(rules: Rules, garage: Garage, role: int, features: Row[int]) -> None:
    member, career, offset = garage.crew.members[role], garage.careers[role], CREW_OFFSET + role * CAREER_SIZE
    gun_features = rules.loadout_rules.weapon_features[member.gun + 1].values
    blade = rules.loadout_rules.weapon_features[member.blade + 1].values
    features[offset + CareerBlock.HEALTH.value] = member.stats.health
    features[offset + CareerBlock.FALLEN.value] = member.status == CrewStatus.OUT_OF_ACTION
    features[offset + CareerBlock.KNOCKED_OUT.value] = career.knocked_out
    features[offset + CareerBlock.RELIEVED.value] = career.relieved
    features[offset + CareerBlock.XP.value] = career.xp
    features[offset + CareerBlock.INJURIES.value] = career.injuries
    features[offset + CareerBlock.MOVE.value] = member.stats.move
    features[offset + CareerBlock.AIM.value] = member.stats.aim
    features[offset + CareerBlock.MELEE.value] = member.stats.melee
    features[offset + CareerBlock.SALVAGE.value] = member.stats.salvage
    features[offset + CareerBlock.REROLLS.value] = member.rerolls
    features[offset + CareerBlock.GUN_RANGE.value] = gun_features[WeaponFeature.RANGE.value]
    features[offset + CareerBlock.GUN_HITS_ON.value] = gun_features[WeaponFeature.HITS_ON.value]
    features[offset + CareerBlock.GUN_DAMAGE.value] = gun_features[WeaponFeature.DAMAGE.value]
    features[offset + CareerBlock.BLADE_DAMAGE.value] = blade[WeaponFeature.DAMAGE.value]
