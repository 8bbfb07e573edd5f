"""The printable sheet of the rules in force."""

FORMAT = "raskoll-rule-sheet"
