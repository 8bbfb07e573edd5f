"""An agent whose actions depend on its memory of the whole game."""

import zlib

import numpy as np


class RecurrentAgent:
    """Chooses by a hash of all the planes that the seat has seen in the game, as an LSTM would."""

    observation = "planes"

    def __init__(self):
        self.memories = {}

    def act(self, view):
        actions = []
        for row, key in enumerate(zip(view.game_ids.tolist(), view.player.tolist(), strict=True)):
            memory = 0 if view.episode_starts[row] else self.memories[key]
            self.memories[key] = zlib.crc32(view.features[row].tobytes(), memory)
            legal_actions = np.flatnonzero(view.mask[row])
            actions.append(legal_actions[self.memories[key] % len(legal_actions)])
        return actions
