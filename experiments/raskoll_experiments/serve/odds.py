"""The exact odds of actions, in terms of the events that the deciding seat would see."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import raskoll_env as rk
from raskoll_env.core.kernel.successors import MAX_PATHS
from raskoll_experiments.serve import schemas
from raskoll_experiments.serve.limits import MAX_LISTED_OUTCOMES, MAX_OUTCOMES


def list_visible_events(game: rk.Game, seats: Collection[int]) -> list[rk.Event]:
    """Return the events of the last step that all of `seats` may see."""
    return [event for event in game.events if all(seat in event.audience for seat in seats)]


def describe_events(events: Iterable[rk.Event]) -> list[schemas.Event]:
    """Return `events` as a response holds them."""
    return [schemas.Event(**vars(event)) for event in events]


def add_odds(game: rk.Game, actions: Iterable[schemas.ActionWithOdds]) -> None:
    """Fill in the odds of the legal `actions`, until `MAX_OUTCOMES` outcomes have been enumerated."""
    outcome_count = 0
    for action in actions:
        if outcome_count >= MAX_OUTCOMES:
            return
        try:
            successors = game.outcomes(action.id, merge=False)
        except ValueError:  # it has too many outcomes to enumerate
            outcome_count += MAX_PATHS
        else:
            outcome_count += len(successors)
            action.outcomes, action.event_odds = _summarize_outcomes(successors, game.player)


def _summarize_outcomes(
    successors: list[tuple[float, rk.Game]], seat: int
) -> tuple[list[schemas.Outcome], dict[str, float]]:
    """Return the outcomes, merged where `seat` sees the same events, and the chance of each kind of event."""
    probabilities, event_odds = defaultdict[tuple[str, ...], float](float), defaultdict[str, float](float)
    events_by_key: dict[tuple[str, ...], list[rk.Event]] = {}
    for probability, successor in successors:
        events = list_visible_events(successor, [seat])
        events_by_key.setdefault(key := tuple(f"{event.kind} {event.details}" for event in events), events)
        probabilities[key] += probability
        for kind in dict.fromkeys(event.kind for event in events):
            event_odds[kind] += probability
    sorted_keys = sorted(probabilities, key=lambda key: -probabilities[key])
    outcomes = [
        schemas.Outcome(probability=round(probabilities[key], 12), events=describe_events(events_by_key[key]))
        for key in sorted_keys[:MAX_LISTED_OUTCOMES]
    ]
    if rare_keys := sorted_keys[MAX_LISTED_OUTCOMES:]:
        outcomes.append(
            schemas.Outcome(probability=round(sum(probabilities[key] for key in rare_keys), 12), events=None)
        )
    return outcomes, {kind: round(probability, 12) for kind, probability in event_odds.items()}
