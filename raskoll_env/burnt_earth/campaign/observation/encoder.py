"""The kernel that writes a campaign observation."""

from raskoll_env.burnt_earth.campaign.kernels.ranking import compute_return
from raskoll_env.burnt_earth.campaign.observation.features import (
    EMPTIED_CREW_SLOTS_OFFSET,
    EMPTIED_MOUNTS_OFFSET,
    GARAGE_SIZE,
    GARAGES_OFFSET,
    RULE_FEATURE_COUNT,
    SCHEDULE_ENTRY_SIZE,
    SCHEDULE_SIZE,
    STATUS_SIZE,
    CampaignStatusBlock,
)
from raskoll_env.burnt_earth.campaign.state import (
    FIRST_GUN_SLOT,
    CampaignState,
    Rules,
    Stage,
    compute_seat_offset,
    iterate_seats,
)
from raskoll_env.burnt_earth.kernels.feature_rows import clear_features, copy_features
from raskoll_env.burnt_earth.race.observation.features import COUNT_LIMIT
from raskoll_env.core.jit.records import Row, kernel
from raskoll_env.core.kernel import contract

STAGE_COUNT = len(Stage)


@kernel
def write_observation(campaign: CampaignState, rules: Rules, seat: int, observation: Row[int]) -> None:
    """Write what `seat` sees into `observation`: the status, schedule, garages and current game."""
    for stage in range(STAGE_COUNT):  # the first features are the stages, in order
        observation[stage] = campaign.stage == stage
    observation[CampaignStatusBlock.RESULT.value] = (
        int(COUNT_LIMIT * compute_return(campaign, rules, seat)) if campaign.over else 0
    )
    observation[CampaignStatusBlock.GAMES_LEFT.value] = rules.game_count - campaign.game_index
    observation[CampaignStatusBlock.DECIDER.value] = (
        0 if campaign.over else compute_seat_offset(rules, seat, campaign.player)
    )
    observation[CampaignStatusBlock.FIRST_SHOPPER.value] = compute_seat_offset(rules, seat, campaign.first_shopper)
    observation[CampaignStatusBlock.BUYING.value] = campaign.shop.pending_weapon + 1
    for index in range(RULE_FEATURE_COUNT):
        observation[STATUS_SIZE + index] = rules.rule_features[index]
    copy_features(
        rules.schedule_features,
        campaign.game_index * SCHEDULE_ENTRY_SIZE,
        SCHEDULE_SIZE,
        observation[STATUS_SIZE + RULE_FEATURE_COUNT :],
    )
    for other_seat in iterate_seats(rules):
        offset = GARAGES_OFFSET + compute_seat_offset(rules, seat, other_seat) * GARAGE_SIZE
        copy_features(campaign.garage_features[other_seat].values, 0, GARAGE_SIZE, observation[offset:])
    race_features, skirmish_features = (
        observation[rules.race_feature_offset : rules.skirmish_feature_offset],
        observation[rules.skirmish_feature_offset :],
    )
    if campaign.stage == Stage.RACE:
        contract.write_observation(campaign.race, rules.races[campaign.game_index], seat, race_features)
    else:
        clear_features(race_features, len(race_features))
        race_features[EMPTIED_MOUNTS_OFFSET] = campaign.emptied & ((1 << FIRST_GUN_SLOT) - 1)
        race_features[EMPTIED_CREW_SLOTS_OFFSET] = campaign.emptied >> FIRST_GUN_SLOT
    if campaign.stage == Stage.SKIRMISH:
        contract.write_observation(campaign.skirmish, rules.skirmishes[campaign.game_index], seat, skirmish_features)
    else:
        clear_features(skirmish_features, len(skirmish_features))
