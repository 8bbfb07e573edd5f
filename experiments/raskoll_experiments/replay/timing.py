"""Frame durations and the length limit of animated replays."""

from raskoll_env import Replay

NO_EVENT_DURATION_MS = 200
EVENT_DURATION_MS = 450
DICE_DURATION_MS = 1200
FINAL_DURATION_MS = 4000
MAX_STEPS = 5000


def check_length(replay: Replay, format_name: str) -> None:
    """Raise `ValueError`, naming `format_name`, if `replay` has more than `MAX_STEPS` steps."""
    if (step_count := len(replay.steps)) > MAX_STEPS:
        raise ValueError(
            f"{format_name} holds at most {MAX_STEPS:,} steps and this replay has {step_count:,}; write it as HTML"
        )


def compute_frame_durations(replay: Replay) -> list[int]:
    """Return the duration of each frame in milliseconds. A step with dice takes longest to read."""
    durations_ms = [
        DICE_DURATION_MS
        if any(event.dice for event in events)
        else EVENT_DURATION_MS
        if events
        else NO_EVENT_DURATION_MS
        for events in replay.events()[:-1]
    ]
    return [*durations_ms, FINAL_DURATION_MS]
