"""The scripted bot: an expectimax search over the routes and Actions of one activation.

The search runs the game's kernels on copies of the state, so it follows edited rules. Its choice depends only on
the state and the rules, never on the game's dice. Probabilities and values are fixed-point integers, scaled by
`PROBABILITY_ONE`.
"""
