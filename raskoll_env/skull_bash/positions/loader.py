"""Loading a JSON position into a state record.

Kernels do not validate their input, so this module checks every invariant that they assume.
"""

from collections.abc import Mapping
from typing import Any

from raskoll_env.core.abilities.packing import pack_ability_set
from raskoll_env.core.abilities.use_counts import count_remaining_uses, read_use_counts
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.skull_bash.kernels.grid import NO_SQUARE
from raskoll_env.skull_bash.positions.schema import BasherSchema, PitActivationSchema, PitPositionSchema, parse_position
from raskoll_env.skull_bash.rule_packing import get_direction_offsets, pack_rubble, pack_square
from raskoll_env.skull_bash.schema import LeagueRules, PitBrawlRules, SkullBashRules
from raskoll_env.skull_bash.state import MAX_RESILIENCE, NO_BASHER, ActionsSpent, BasherStatus, Ending, Phase, PitState

SETUP_PHASES = (Phase.DRAFT, Phase.DEPLOY)
ACTIVATION_PHASES = (Phase.ACT, Phase.PUSH_OR_STUN, Phase.BONUS_MOVE)
SINGLE_USE_SKILLS = ("evasive_dash", "unpredictable_sprint")  # no other skill can be used up


def read_position(rules: SkullBashRules, position_data: Mapping[str, Any], state: PitState) -> None:
    """Load the JSON position `position_data` into `state`, a copy of the opening state.

    Raises:
        ValueError: If the position is malformed, inconsistent or has no legal action.
    """
    position = parse_position(position_data)
    with prefix_errors("position"):
        state.phase, state.player = Phase[position.phase.upper()], position.to_move
        _load_teams(rules, position, state)
        _load_skull_and_rubble(rules, position, state)
        _load_round(rules, position, state)
        _load_result(rules, position, state)
        _load_activation(rules, position, state)
        if state.phase in SETUP_PHASES:
            _validate_setup(rules, position, state)
        elif not state.over:
            _validate_playable(rules, position, state)


def _get_acting_side(position: PitPositionSchema) -> int:
    return position.activation.side if position.activation else position.to_move


def _load_teams(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    occupied_squares: set[tuple[int, int]] = set()
    for side, team in enumerate(position.bashers):
        size_message = f"side {side} has {len(team)} Bashers, but team_size is {rules.team_size}"
        require(len(team) <= rules.team_size, size_message)
        for index in range(rules.team_size):
            basher_index = side * rules.team_size + index
            state.bashers[basher_index].status, state.bashers[basher_index].archetype = BasherStatus.ABSENT, 0
        for index, basher in enumerate(team):
            with prefix_errors(f"Basher {index} of side {side}"):
                _load_basher(rules, position, basher, state, side * rules.team_size + index)
            if basher.square and not basher.scrapped:
                require(basher.square not in occupied_squares, f"two Bashers are on {list(basher.square)}")
                occupied_squares.add(basher.square)


def _load_basher(
    rules: SkullBashRules, position: PitPositionSchema, basher_data: BasherSchema, state: PitState, basher_index: int
) -> None:
    basher = state.bashers[basher_index]
    if isinstance(rules, LeagueRules):
        require(basher_data.archetype, "`archetype` is required in League")
        rules.validate_archetype(str(basher_data.archetype))
        basher.archetype = list(rules.archetypes).index(str(basher_data.archetype))
    else:
        league_only = basher_data.archetype or basher_data.recovering or basher_data.skill_used
        require(not league_only, "`archetype`, `recovering` and `skill_used` are valid only in League")
        require(
            (basher_data.tokens or 0) <= 1,
            f"stuns do not stack in Pit Brawl, so `tokens` must be 0 or 1, not {basher_data.tokens}",
        )
    if basher_data.square:
        rules.validate_square(basher_data.square, "square")
    if basher_data.scrapped or not basher_data.square:
        require(not basher_data.carrying, "a Basher that is Scrapped or has no `square` cannot carry the Skull")
        require(
            basher_data.scrapped or state.phase in SETUP_PHASES,
            "`square` is required after set-up, unless `scrapped` is true",
        )
        basher.status = BasherStatus.SCRAPPED if basher_data.scrapped else BasherStatus.WAITING
        return

    basher.status, basher.square = BasherStatus.IN_PLAY, pack_square(rules, basher_data.square)
    state.ability_uses[basher_index] = read_use_counts(rules.abilities, basher_data, "its abilities")
    basher.tokens = basher_data.tokens or int(bool(basher_data.stunned))
    basher.activated, basher.guarding = basher_data.activated, basher_data.guarding
    require(
        not (basher_data.stunned is False and basher_data.tokens),
        f"`stunned=false` contradicts `tokens={basher_data.tokens}`",
    )
    require(not (basher.tokens and basher_data.carrying), "a stunned Basher cannot carry the Skull")
    require(not (basher.tokens and basher_data.guarding), "a stunned Basher cannot Block or Guard")
    if isinstance(rules, LeagueRules):
        archetype = rules.archetypes[str(basher_data.archetype)]
        # An ability's Resilience is tested only when a token arrives.
        resilience_bonus = sum(max(ability.resilience, 0) for ability in rules.abilities.values())
        resilience = min(archetype.resilience + resilience_bonus, MAX_RESILIENCE)
        basher.skill_used = basher_data.skill_used and archetype.skill in SINGLE_USE_SKILLS
        require(basher.tokens < resilience, f"`tokens={basher.tokens}` must be below the Resilience of {resilience}")
        require(basher.tokens or not basher_data.recovering, "`recovering=true` requires a stunned Basher")
        # A stunned Basher that misses the current turn recovers in its side's next turn.
        own_turn = basher_index // rules.team_size == _get_acting_side(position) and state.phase != Phase.INITIATIVE
        misses_turn = bool(basher.tokens) and own_turn and not basher_data.activated
        basher.recovering = misses_turn if basher_data.recovering is None else basher_data.recovering
    if basher_data.carrying:
        require(state.carrier == NO_BASHER, "another Basher already carries the Skull")
        state.carrier, state.skull = basher_index, basher.square


def _load_skull_and_rubble(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    if position.skull:
        rules.validate_square(position.skull, "the Skull at")
        square = pack_square(rules, position.skull)
        require(
            state.carrier == NO_BASHER or square == state.skull,
            f"`skull={list(position.skull)}` is not the carrier's square",
        )
        state.skull = square
    if not isinstance(rules, LeagueRules):
        require(not position.rubble, "Pit Brawl has no rubble")
    elif position.rubble is not None:
        rules.validate_rubble(position.rubble)
        pack_rubble(rules, position.rubble, state)


def _load_round(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    min_round, max_round = (0, 0) if state.phase in SETUP_PHASES else (1, rules.max_rounds)
    if isinstance(rules, LeagueRules) and max_round:
        max_round += rules.tie_break_rounds
    round_number = min_round if position.round is None else position.round
    require(
        min_round <= round_number <= max_round,
        f"round must be from {min_round} to {max_round} in phase {position.phase}, not {round_number}",
    )
    state.round_number = round_number

    activated_counts = [sum(basher.activated for basher in team) for team in position.bashers]
    if state.phase in (*SETUP_PHASES, Phase.INITIATIVE):
        round_started = any(activated_counts) or position.second_turn or any(position.activations or ())
        require(not round_started, f"phase {position.phase} allows no `activated`, `second_turn` or `activations`")
    if isinstance(rules, LeagueRules):
        had_turn = activated_counts[1 - _get_acting_side(position)] > 0
        state.second_turn = had_turn if position.second_turn is None else position.second_turn
        in_order = state.second_turn or not had_turn or state.phase == Phase.OVER
        require(in_order, "`second_turn` must be true, because the other side has an activated Basher")
    else:
        require(not position.second_turn, "`second_turn` is valid only in League")
    if isinstance(rules, PitBrawlRules) and rules.activation == "free_choice":
        for side, activation_count in enumerate(position.activations or activated_counts):
            require(
                activation_count <= rules.team_size, f"side {side} has {activation_count} `activations`, over team_size"
            )
            state.activations[side] = activation_count
    else:
        require(not any(position.activations or ()), '`activations` requires the rule activation = "free_choice"')


def _load_result(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    state.over = state.phase == Phase.OVER
    require(state.over == (position.ending is not None), "`ending` is required in phase over, and valid only there")
    require(state.over or position.winner is None, f"`winner` requires phase over, not {position.phase}")
    if position.ending:
        on_points = position.ending in ("points", "skull_holder")
        require(
            isinstance(rules, LeagueRules) or not on_points,
            f"Pit Brawl has no points, so `ending` cannot be {position.ending}",
        )
        if position.ending == "round_cap":
            require(position.winner is None, "the ending round_cap is a draw, so it has no winner")
        elif position.ending != "wipe_out":
            require(position.winner is not None, f"the ending {position.ending} needs a winner")
        state.player, state.ending = 0, Ending[position.ending.upper()]
        state.winner = NO_BASHER if position.winner is None else position.winner


def _load_activation(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    activation, team_size = position.activation, rules.team_size
    needs_activation = state.phase in ACTIVATION_PHASES
    require(
        needs_activation == bool(activation),
        f"phase {position.phase} {'needs an' if needs_activation else 'has no'} activation",
    )
    if not activation:
        return

    def resolve_index(side: int, index: int | None, label: str) -> int:
        if index is None:
            return NO_BASHER
        require(index < len(position.bashers[side]), f"{label} {index} is not on side {side}")
        return side * team_size + index

    def is_standing(basher_index: int) -> bool:
        return state.bashers[basher_index].square != NO_SQUARE and not state.bashers[basher_index].tokens

    state.active = resolve_index(activation.side, activation.basher, "the active Basher")
    state.mover = resolve_index(position.to_move, activation.mover, "the mover")
    state.target = resolve_index(1 - activation.side, activation.target, "the target")
    contested_indices = {resolve_index(1 - position.to_move, index, "the enemy") for index in activation.contested}
    state.contested = sum(
        1 << basher_index for basher_index in contested_indices if state.bashers[basher_index].square != NO_SQUARE
    )
    state.moves_left, state.moved, state.move_saved = activation.moves_left, activation.moved, activation.move_saved
    state.spent, state.distracted = ActionsSpent[activation.spent.upper()], activation.distracted
    _load_ability_state(rules, position, activation, state)

    active_basher = state.bashers[state.active]
    is_push_or_stun, is_bonus_move = state.phase == Phase.PUSH_OR_STUN, state.phase == Phase.BONUS_MOVE
    # An interceptor's Dash can stun or Scrap the active Basher.
    is_intercepted = is_bonus_move and activation.side != position.to_move
    may_be_stunned = is_intercepted or (is_bonus_move and bool(rules.abilities))  # as may a triggered effect
    require(may_be_stunned or is_standing(state.active), "the active Basher must be in play and unstunned")
    require(active_basher.activated or active_basher.square == NO_SQUARE, "the active Basher must be marked activated")
    if state.mover == NO_BASHER:
        require(
            not activation.moves_left and not activation.contested, "`moves_left` and `contested` require a `mover`"
        )
    else:
        require(is_standing(state.mover), "the mover must be in play and unstunned")
    require(
        is_push_or_stun or is_bonus_move or activation.side == position.to_move,
        "`to_move` must equal `activation.side` in phase act",
    )
    require(
        is_push_or_stun == (activation.target is not None),
        "`target` is required in phase push_or_stun, and valid only there",
    )
    require(not is_push_or_stun or state.mover == NO_BASHER, "`mover` must be null in phase push_or_stun")
    require(
        is_bonus_move or state.mover in (NO_BASHER, state.active),
        "`mover` must equal `basher` outside phase bonus_move",
    )
    require(
        not is_bonus_move or activation.bonus_ability or state.mover == state.carrier != NO_BASHER,
        "`mover` must carry the Skull in phase bonus_move",
    )
    require(
        not activation.move_saved or (is_bonus_move and state.mover == state.active),
        "`move_saved=true` requires a bonus move by the active Basher",
    )
    league_only = (
        (is_bonus_move and not activation.bonus_ability)
        or activation.distracted
        or state.spent == ActionsSpent.ACTION_AND_SPRINT
    )
    require(
        isinstance(rules, LeagueRules) or not league_only,
        "bonus_move, `distracted` and action_and_sprint are valid only in League",
    )
    if is_intercepted and not activation.bonus_ability:
        skill = list(rules.cards.values())[state.bashers[state.mover].archetype].skill
        require(skill == "evasive_dash", f"a bonus move out of turn requires the skill evasive_dash, not {skill}")
    if is_push_or_stun:
        offset = state.bashers[state.target].square - active_basher.square
        require(offset in get_direction_offsets(rules).values(), "the Brawl's target must be adjacent")


def _load_ability_state(
    rules: SkullBashRules, position: PitPositionSchema, activation: PitActivationSchema, state: PitState
) -> None:
    for name in activation.fixed_abilities:
        is_fixed = name in rules.abilities and rules.abilities[name].fixed_at_activation
        require(is_fixed, f"`fixed_abilities` lists {name!r:.80}, which is not an ability with fixed_at_activation")
    state.fixed_abilities = pack_ability_set(rules.abilities, activation.fixed_abilities)
    if activation.bonus_ability is None:
        require(not activation.bonus_started, "`bonus_started=true` requires a `bonus_ability`")
        return
    name = activation.bonus_ability
    require(
        state.phase == Phase.BONUS_MOVE and activation.mover is not None,
        "`bonus_ability` requires phase bonus_move and a `mover`",
    )
    mover = position.bashers[position.to_move][state.mover % rules.team_size]
    require(
        name in rules.list_abilities(mover.archetype) and rules.abilities[name].bonus_move,
        f"`bonus_ability` is {name!r:.80}, which is not an ability of the mover with bonus_move",
    )
    has_use = count_remaining_uses(name, rules.abilities[name], dict(mover)) != 0
    require(
        has_use or activation.bonus_started, f"the mover has no use left of {name}, so `bonus_started` must be true"
    )
    state.bonus_ability, state.bonus_started = list(rules.abilities).index(name) + 1, activation.bonus_started


def _validate_setup(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    for side, team in enumerate(position.bashers):
        for basher in team:
            has_play_state = basher.scrapped or basher.carrying or basher.stunned or basher.tokens
            require(
                not (has_play_state or basher.guarding),
                f"no Basher can be Scrapped, carrying, stunned or guarding in phase {position.phase}",
            )
            if basher.square:
                row = rules.length - 1 - basher.square[1] if side else basher.square[1]
                require(row < rules.zone_rows, f"{list(basher.square)} is outside the start zone")
                require(state.phase == Phase.DEPLOY, "no Basher can have a `square` in phase draft")
    deciding_team = position.bashers[position.to_move]
    if state.phase == Phase.DRAFT:
        is_drafting = isinstance(rules, LeagueRules) and rules.roster == "draft"
        require(is_drafting, 'phase draft requires the League rule roster = "draft"')
        assert isinstance(rules, LeagueRules)
        for side, team in enumerate(position.bashers):
            with prefix_errors(f"the team of side {side}"):
                rules.validate_roster([str(basher.archetype) for basher in team])
        require(len(deciding_team) < rules.team_size, f"side {position.to_move} is to move, but its team is complete")
    else:
        require(rules.deploy == "choose", f'phase deploy requires the rule deploy = "choose", not "{rules.deploy}"')
        require(all(position.bashers), "phase deploy requires at least one Basher on each side")
        require(
            not all(basher.square for basher in deciding_team),
            f"side {position.to_move} is to move, but has no undeployed Basher",
        )


def _validate_playable(rules: SkullBashRules, position: PitPositionSchema, state: PitState) -> None:
    for side, team in enumerate(position.bashers):
        require(not all(basher.scrapped for basher in team), f"side {side} has no Basher in play")
    if state.phase == Phase.ACTIVATE:
        free_choice = isinstance(rules, PitBrawlRules) and rules.activation == "free_choice"
        has_ready_basher = any(
            not (basher.scrapped or basher.stunned or basher.tokens or (basher.activated and not free_choice))
            for basher in position.bashers[position.to_move]
        )
        has_ready_basher &= bool(state.activations[position.to_move] < rules.team_size)
        require(has_ready_basher, f"side {position.to_move} is to move, but has no Basher that can activate")
