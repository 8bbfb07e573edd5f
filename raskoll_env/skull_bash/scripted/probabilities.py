"""The probabilities of contests, Brawls and passes under the current rules, in fixed point."""

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.records import cold_kernel, kernel
from raskoll_env.core.kernel.probability import MAX_DICE, PROBABILITY_ONE, get_margin_probability, scale_by_probability
from raskoll_env.skull_bash.kernels.abilities import RollContext, create_roll_context
from raskoll_env.skull_bash.kernels.brawl import compute_attack_bonus, count_attack_dice
from raskoll_env.skull_bash.kernels.modified_rolls import find_roll_modifiers, get_tie_margin
from raskoll_env.skull_bash.kernels.movement import wins_tied_contests
from raskoll_env.skull_bash.kernels.passing import find_pass_modifiers, get_pass_threshold
from raskoll_env.skull_bash.scripted.weights import VALUE_SCALE
from raskoll_env.skull_bash.state import MAX_TEAM_SIZE, PitState, Rules, Skill, has_skill


@kernel
def clamp_permille(permille: int) -> int:
    """Return `permille`, a tuned weight, clamped to the range 0 to 1000."""
    return min(max(permille, 0), VALUE_SCALE)


@kernel
def scale_by_permille(permille: int, amount: int) -> int:
    """Return `amount * clamp_permille(permille) // 1000`. `amount` must not be negative."""
    return np.int64(np.uint64(clamp_permille(permille) * amount) // np.uint64(VALUE_SCALE))  # type: ignore[return-value]


@kernel
def scale_per_basher(permille: int, basher_bits: int, amount: int) -> int:
    """Apply `scale_by_permille` to `amount` once for each Basher in the bit set `basher_bits`."""
    while basher_bits:
        amount, basher_bits = scale_by_permille(permille, amount), basher_bits & (basher_bits - 1)
    return amount


@kernel
def compute_opposed_odds(attacker_dice: int, defender_dice: int, roll_bonus: int) -> tuple[int, int]:
    """Return the attacker's win and tie probabilities, given both dice counts and its net `roll_bonus`."""
    win_probability = get_margin_probability(attacker_dice, defender_dice, 1 - roll_bonus)
    return win_probability, get_margin_probability(attacker_dice, defender_dice, -roll_bonus) - win_probability


@kernel
def _add_reroll(success: int, tie: int) -> tuple[int, int]:
    """Return a side's success and tie probabilities if it rolls again after a failure."""
    failure = PROBABILITY_ONE - success - tie
    return success + scale_by_probability(failure, success), tie + scale_by_probability(failure, tie)


@cold_kernel
def _compute_modified_odds(
    state: PitState, rules: Rules, roll: RollContext, attacker_dice: int, defender_dice: int, roll_bonus: int
) -> tuple[int, int]:
    """Return the attacker's win and tie probabilities in `roll_with_abilities`."""
    attacker = find_roll_modifiers(state, rules, roll, roll.attacker_index, attacker_dice)
    defender = find_roll_modifiers(state, rules, roll, roll.defender_index, defender_dice)
    win, tie = compute_opposed_odds(
        attacker.dice_count, defender.dice_count, roll_bonus + attacker.bonus - defender.bonus
    )
    tie_margin = get_tie_margin(attacker, defender)
    win, tie = int(win + tie * (tie_margin > 0)), int(tie * (tie_margin == 0))
    loss = PROBABILITY_ONE - win - tie
    # The odds after the first roll, if the attacker wins it and if it loses it.
    win_after_win, tie_after_win, win_after_loss, tie_after_loss = PROBABILITY_ONE, 0, 0, 0
    if defender.reroll_abilities:
        win_after_win, tie_after_win = _add_reroll(win, tie) if attacker.reroll_abilities else (win, tie)
    if attacker.reroll_abilities:
        loss_after_loss, tie_after_loss = _add_reroll(loss, tie) if defender.reroll_abilities else (loss, tie)
        win_after_loss = PROBABILITY_ONE - loss_after_loss - tie_after_loss
    return (
        scale_by_probability(win, win_after_win) + scale_by_probability(loss, win_after_loss),
        tie + scale_by_probability(win, tie_after_win) + scale_by_probability(loss, tie_after_loss),
    )


@kernel
def compute_contest_odds(state: PitState, rules: Rules, mover_index: int, enemy_index: int) -> tuple[int, int]:
    """Return the win and tie probabilities of `mover_index` in a contest with `enemy_index`."""
    if rules.has_roll_abilities:
        roll = create_roll_context(Roll.CONTEST, mover_index, enemy_index)
        win_probability, tie_probability = _compute_modified_odds(
            state, rules, roll, rules.contest_dice, rules.contest_dice, 0
        )
    else:
        win_probability, tie_probability = compute_opposed_odds(rules.contest_dice, rules.contest_dice, 0)
    return win_probability, 0 if wins_tied_contests(state, rules, enemy_index) else tie_probability


def _build_survival_table() -> NDArray[np.int16]:
    """Return the probability of winning consecutive contests, by `contest_dice` and the number of contests."""
    table = np.full((MAX_DICE + 1, 2 * MAX_TEAM_SIZE), PROBABILITY_ONE)
    for dice, row in enumerate(table):
        for contest_count in range(1, len(row)):
            row[contest_count] = scale_by_probability(row[contest_count - 1], get_margin_probability(dice, dice, 1))
    return table.astype(np.int16)


_SURVIVAL_TABLE = _build_survival_table()


@kernel
def get_survival_probability(rules: Rules, contest_count: int) -> int:
    """Return the probability of winning `contest_count` consecutive contests."""
    return _SURVIVAL_TABLE[rules.contest_dice, contest_count]  # type: ignore[no-any-return]


@kernel
def compute_brawl_odds(state: PitState, rules: Rules, attacker_index: int, defender_index: int) -> tuple[int, int]:
    """Return the attacker's win and tie probabilities in a Brawl."""
    roll_bonus = compute_attack_bonus(state, rules, attacker_index, defender_index)
    attack_dice = count_attack_dice(state, rules, defender_index)
    if rules.has_roll_abilities:
        roll = create_roll_context(Roll.BRAWL, attacker_index, defender_index)
        return _compute_modified_odds(state, rules, roll, attack_dice, rules.brawl_dice, roll_bonus)
    return compute_opposed_odds(attack_dice, rules.brawl_dice, roll_bonus)


@kernel
def compute_pass_probability(state: PitState, rules: Rules, passer_index: int, distance: int) -> int:
    """Return the probability that a pass by `passer_index` over `distance` is caught."""
    modifiers = find_pass_modifiers(state, rules, passer_index)
    high_roll_probability = get_margin_probability(
        rules.pass_dice, 0, get_pass_threshold(rules, distance, modifiers.bonus)
    )
    catch_probability = PROBABILITY_ONE - high_roll_probability if rules.pass_rolls_low else high_roll_probability
    if has_skill(state, rules, passer_index, Skill.PRECISE_PASS) or modifiers.reroll_abilities:
        # Approximate the re-roll of one die as a second attempt.
        catch_probability += scale_by_probability(PROBABILITY_ONE - catch_probability, catch_probability)
    return catch_probability
