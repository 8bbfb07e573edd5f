"""Skull-Bash output for players: SVG scenes, text, commentary and UI controls."""
