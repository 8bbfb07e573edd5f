"""Burnt Earth Drivers: the race, Skirmish and the campaign, and the code that they share."""
