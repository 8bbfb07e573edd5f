"""What every game shares: records, dice, events, rule loading, `Game` and `Batch`."""
