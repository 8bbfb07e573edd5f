"""The picture of a Skirmish, drawn from a scene alone."""
