"""The scripted Skirmish bot: a two-action lookahead with a heuristic evaluation function."""
