"""The shopping policy that the race's and the campaign's scripted bots share."""
