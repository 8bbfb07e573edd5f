"""The feature blocks of an observation, and their sizes."""

from raskoll_env.core.kernel.features import Block
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH
from raskoll_env.skull_bash.state import MAX_BRAWL, MAX_MOVE, MAX_RESILIENCE, MAX_ROUNDS, MAX_TIE_BREAKS, Skill


class PhaseFeatures(Block):
    """The current decision and round."""

    DEPLOYING = 0, 1, "A Basher is to be placed"
    CHOOSING_STARTER = 0, 1, "The initiative winner is to say who starts"
    ACTIVATING = 0, 1, "A Basher is to be activated"
    ACTING = 0, 1, "The active Basher is to move or take its Action"
    SETTLING_BRAWL = 0, 1, "A Brawl's winner is to Push or Stun"
    OUR_DECISION = 0, 1, "The observer decides next"
    RESULT = -1, 1, "The observer's return, once the game is over"
    ROUND = 0, MAX_ROUNDS + MAX_TIE_BREAKS, "The round; 0 during set-up"
    LAST_ROUND = 0, 1, "The round is `max_rounds` or later"
    OUR_ACTIVATIONS = 0, "team", "Ours in this round, under `free_choice`"
    THEIR_ACTIVATIONS = 0, "team", "Theirs in this round, under `free_choice`"
    MOVES_LEFT = 0, MAX_MOVE, "Movement left in the move under way"
    MOVED = 0, 1, "The active Basher has moved"
    ACTION_SPENT = 0, 1, "The active Basher has taken an Action"
    POSSESSION = -1, 1, "1 if we carry the Skull, -1 if they do"


class LeaguePhaseFeatures(Block):
    """League's additions to `PhaseFeatures`."""

    DRAFTING = 0, 1, "An archetype is to be picked"
    BONUS_MOVE = 0, 1, "A bonus move, such as an Evasive Dash or a Brutal Mark, is under way"
    MOVE_SAVED = 0, 1, "A whole move follows the bonus move"
    ONLY_BRAWLED = 0, 1, "The one Action so far was a Brawl, which may count as the Sprint"
    DISTRACTED = 0, 1, "Distracting Advance weakens the active Basher"
    SECOND_TURN = 0, 1, "This is the round's second turn"
    OUR_SCRAPPED = 0, "team", "Our Bashers that are Scrapped"
    THEIR_SCRAPPED = 0, "team", "Their Bashers that are Scrapped"


class LocationFeatures(Block):
    """The coordinates of a Basher or the Skull."""

    X = 0, "x", "Column, from our left"
    Y = 0, "y", "Row, from our own end"
    DX = "-x", "x", "Columns east of the focus"
    DY = "-y", "y", "Rows north of the focus"


class RayFeatures(Block):
    """Distances along one direction from the focus."""

    CLEAR = 0, MAX_LEG_LENGTH, "Empty squares in line from the focus, up to a Basher or the edge"
    ENEMY = 0, MAX_LEG_LENGTH, "Nearness of the first enemy in line: 8 if adjacent, 0 if none within 8"
    SKULL = 0, MAX_LEG_LENGTH, "Nearness of the Skull in line"
    RUBBLE = 0, MAX_LEG_LENGTH, "Nearness of the first rubble in line"


class ConditionFeatures(Block):
    """The status of one Basher."""

    IN_PLAY = 0, 1, "It is in the Pit; otherwise its condition and place are all 0"
    SKULL_DISTANCE = 0, "span", "Its distance from the Skull"
    STUNNED = 0, 1, "It is stunned"
    ACTIVATED = 0, 1, "It has activated in this round"
    GUARDING = 0, 1, "It is on Block or Guard"
    CARRYING = 0, 1, "It carries the Skull"
    ACTIVE = 0, 1, "It is the active Basher"
    ENGAGED = 0, 1, "It is moving, has been contested in this move, or is the Brawl's target"


class StatFeatures(Block):
    """The stats of one Basher or archetype."""

    MOVE = 0, MAX_MOVE, "Mv"
    BRAWL = -MAX_BRAWL, MAX_BRAWL, "Br"
    RESILIENCE = 0, MAX_RESILIENCE, "Rs; 0 if there is no such Basher or archetype"
    BRAWLER = 0, 1, "It is of the Brawler archetype, which Immovable Object resists"


class SkillFeatures(Block):
    """The tokens and one-hot skill of one League Basher."""

    TOKENS = 0, MAX_RESILIENCE - 1, "Stunned Tokens"
    RECOVERING = 0, 1, "It sheds its tokens at the start of its side's next turn"
    EVASIVE_DASH = 0, 1, "It has this skill, unused"
    BRUTAL_SLAM = 0, 1, "It has this skill"
    IMMOVABLE_OBJECT = 0, 1, "It has this skill"
    UNPREDICTABLE_SPRINT = 0, 1, "It has this skill, unused"
    PRECISE_PASS = 0, 1, "It has this skill"
    PIT_SIGHT = 0, 1, "It has this skill"
    DISTRACTING_ADVANCE = 0, 1, "It has this skill"


class DraftFeatures(Block):
    """The skill of one draftable archetype."""

    SKILL = 0, len(Skill) - 1, "Its skill, from 1 in the order above; 0 for none"


class RubbleFeatures(Block):
    """The coordinates of one rubble square."""

    X = 0, "width", "Its column plus 1; 0 if there is no such heap"
    Y = 0, "length", "Its row plus 1"


class CellFeatures(Block):
    """The contents of one cell, in the "planes" style."""

    CELL = 0, 1, "The cell exists; on hexagons alternate rows are one short"
    SKULL = 0, 1, "The Skull is here"
    RUBBLE = 0, 1, "Rubble is here"
    SIDE = -1, 1, "1 for our Basher, -1 for theirs"
    NUMBER = 0, "team", "That Basher's index in its team, plus 1"


PHASE_SIZE, LEAGUE_PHASE_SIZE, LOCATION_SIZE, CONDITION_SIZE = (
    len(PhaseFeatures),
    len(LeaguePhaseFeatures),
    len(LocationFeatures),
    len(ConditionFeatures),
)
STAT_SIZE, RUBBLE_SIZE, CELL_SIZE = len(StatFeatures), len(RubbleFeatures), len(CellFeatures)
ARCHETYPE_SIZE = len(StatFeatures) + len(SkillFeatures)
DRAFT_SIZE = len(StatFeatures) + len(DraftFeatures)
RAYS_SIZE = 8 * len(RayFeatures)
