"""The per-game data that kernels use besides the position: random streams, legal actions and the event log."""

from typing import Annotated

import numpy as np

from raskoll_env.core.jit.records import Flag, Int16, Int32, Int64, Record, Row

MAX_PLAYERS = 8
MAX_ACTIONS = 256

RngState = Annotated[np.uint64, np.uint64]


class StepContext(Record):
    """The random streams and legal actions of one game, and its event log while a step is traced."""

    log_address: Int64  # of a `Log`; valid only while `logging_enabled` is set
    key: RngState  # seeds both streams; with the actions, it reproduces the game
    dice_rng: RngState  # the stream of all dice
    sampling_rng: RngState  # the stream for sampling actions, separate so that sampling never changes the dice
    legal_bits: Annotated[Row[Int64], MAX_ACTIONS // 64 + 1]  # bit set of legal actions, plus one overflow word
    legal_actions_listed: Flag  # set by `apply_action` if it has already updated `legal_bits`
    logging_enabled: Flag  # whether this step is being traced
    acted_seats: Int16  # bit set of the seats that have taken an action since `key` was set
    step_count: Int32  # actions since the game started, or since it was forked or loaded into a batch
