"""Balance analysis of the race, Skirmish and the campaign."""
