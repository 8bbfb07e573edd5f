"""The track format, its validation, the shipped tracks and the random circuit generator."""
