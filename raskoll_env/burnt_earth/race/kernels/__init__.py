"""The race's rules as kernels, one module per topic.

Distances are in hundredths of an inch unless stated otherwise, and headings are eighths of a turn anticlockwise from
east.
A step moves one hundredth of an inch along one axis, or along both on a diagonal. The active rig is `race.turn.seat`'s.
"""
