"""Conversion between Skirmish states and JSON positions."""
