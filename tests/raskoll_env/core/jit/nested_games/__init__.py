"""Two toy games, one of which holds the other and plays it through the contract."""
