"""The JSON form of builds, crews and tokens, which the three games' positions share."""
