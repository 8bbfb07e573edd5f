"""The committed replays. `GAME-vN.json` records version N of a game, and is never rewritten."""

from pathlib import Path

REPLAY_DIRECTORY = Path(__file__).with_name("replays")
