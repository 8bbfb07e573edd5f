"""An episode's statistics, computed from `Game.events` as a reference for the counting kernels."""

from collections import Counter

import numpy as np


class EpisodeRecorder:
    """Steps `game` and counts its events, starting with those that it already has."""

    def __init__(self, game):
        self.game, self.length = game, 0
        self.event_counts = Counter(event.kind for event in game.events)
        self.seat_event_counts = [Counter() for _ in range(game.num_players)]

    def step(self, action):
        seat_counts = self.seat_event_counts[self.game.player]
        self.game.step(action)
        self.length += 1
        event_kinds = [event.kind for event in self.game.events]
        self.event_counts.update(event_kinds)
        seat_counts.update(event_kinds)

    def get_summary(self):
        """Return the finished game's ending, rounds and length."""
        ruleset = self.game.ruleset
        rounds, (ending,) = ruleset.spec.summarize_outcomes(ruleset.rules, self.game.view().engine.positions)
        return ending, rounds, self.length


def drop_zero_counts(counts_by_kind, index=()):
    """Return the nonzero values among element `index` of each array, or among scalars."""
    return +Counter({kind: np.asarray(counts)[index].item() for kind, counts in counts_by_kind.items()})
