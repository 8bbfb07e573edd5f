"""Skirmish observations: feature definitions, layout and encoder."""
