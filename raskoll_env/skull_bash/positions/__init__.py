"""Conversion between Skull-Bash states and JSON positions."""
