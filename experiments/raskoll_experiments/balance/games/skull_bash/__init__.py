"""Balance analysis of Pit Brawl and League."""
