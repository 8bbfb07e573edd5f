"""The scripted driver: a heuristic policy with a racing line, one roll of lookahead and expected-value attacks.

It calls the rule kernels, so it adapts to edited rules and any track. It keeps no state between decisions, and reads
neither future dice nor another seat's hand.
"""
