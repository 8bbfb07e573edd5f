"""Records and kernels that the race, Skirmish and the campaign share."""
