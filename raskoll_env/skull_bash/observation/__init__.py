"""Skull-Bash observations: feature definitions, layout and encoder."""
