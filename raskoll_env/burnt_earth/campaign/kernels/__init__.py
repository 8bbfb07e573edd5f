"""The campaign's kernels. During a game they delegate to the race's or Skirmish's."""
