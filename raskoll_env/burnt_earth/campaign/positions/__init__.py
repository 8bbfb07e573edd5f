"""The JSON form of a campaign position."""
