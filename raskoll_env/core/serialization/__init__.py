"""File input and output, and the formats of saved games and replays."""
