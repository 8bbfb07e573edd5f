"""Disc and segment geometry in integer hundredths of an inch, so that every processor gives the same results.

Models move in steps along one of 8 headings. A step changes x, y or both by 1, so a path accumulates no rounding error.
`dx` and `dy` are the offset from the model to the other object.
"""

import math

from raskoll_env.core.jit.records import inlined_kernel, kernel
from raskoll_env.core.jit.simd import ceil_sqrt, select_max, select_where

INCH = 100
UNIT_BITS = 14
UNIT_VECTOR_LENGTH = 1 << UNIT_BITS  # the length of a direction vector
SQRT_HALF = round(UNIT_VECTOR_LENGTH * math.sqrt(0.5))
UNREACHABLE_DISTANCE = 1 << 20  # larger than any distance or step count on a table

HEADING_NAMES = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")  # counterclockwise, 45 degrees apart


@kernel
def rotate_heading(heading: int, eighth_turn_count: int) -> int:
    """Return `heading` rotated counterclockwise by `eighth_turn_count` of a turn."""
    return (heading + eighth_turn_count) & 7


@kernel
def get_step_x(heading: int) -> int:
    """Return the change in x of one step along `heading`: -1, 0 or 1."""
    return (0b10_01_00_00_00_01_10_10 >> 2 * heading & 3) - 1


@kernel
def get_step_y(heading: int) -> int:
    """Return the change in y of one step along `heading`: -1, 0 or 1."""
    return (0b00_00_00_01_10_10_10_01 >> 2 * heading & 3) - 1


@kernel
def distance_to_steps(distance: int, heading: int) -> int:
    """Return the number of steps along `heading` that is nearest to `distance`."""
    return select_where(heading & 1, (distance * SQRT_HALF + UNIT_VECTOR_LENGTH // 2) >> UNIT_BITS, distance)


@kernel
def steps_to_distance(step_count: int, heading: int) -> int:
    """Return the largest distance that rounds to `step_count` along `heading`, so that round trips are lossless."""
    lower_bound = (2 * step_count + 1) * SQRT_HALF >> UNIT_BITS  # faster than a division
    return select_where(
        heading & (step_count > 0),
        lower_bound + (distance_to_steps(lower_bound + 1, heading) == step_count),
        step_count,
    )


@kernel
def project_forward(dx: int, dy: int, heading: int) -> int:
    """Return the component of the offset (`dx`, `dy`) along `heading`."""
    return distance_to_steps(dx * get_step_x(heading) + dy * get_step_y(heading), heading)


@kernel
def project_left(dx: int, dy: int, heading: int) -> int:
    """Return the component of the offset (`dx`, `dy`) to the left of `heading`."""
    return distance_to_steps(dy * get_step_x(heading) - dx * get_step_y(heading), heading)


@kernel
def find_nearest_heading(dx: int, dy: int) -> int:
    """Return the heading that is closest to the direction of (`dx`, `dy`)."""
    best_heading = 0
    for heading in range(1, 8):
        if project_forward(dx, dy, heading) > project_forward(dx, dy, best_heading):
            best_heading = heading
    return best_heading


@kernel
def ceil_sqrt_exact(square: int) -> int:
    """Return the square root of `square`, rounded up. This corrects `ceil_sqrt`, which can be 1 too low."""
    root = ceil_sqrt(square)
    return root + (root * root < square)


@kernel
def compute_distance(dx: int, dy: int) -> int:
    """Return the length of (`dx`, `dy`), rounded up."""
    return ceil_sqrt_exact(dx * dx + dy * dy)


@kernel
def is_within_distance(dx: int, dy: int, max_distance: int) -> bool:
    """Return whether the length of (`dx`, `dy`) is at most `max_distance`."""
    return dx * dx + dy * dy <= max_distance * max_distance


@kernel
def discs_overlap(dx: int, dy: int, radius_sum: int) -> bool:
    """Return whether two discs whose centers differ by (`dx`, `dy`) overlap. Touching is not overlapping."""
    return dx * dx + dy * dy < radius_sum * radius_sum


@inlined_kernel
def compute_overlap_interval(dx: int, dy: int, heading: int, radius_sum: int) -> tuple[int, int]:
    """Return the steps just before and just after a disc moving along `heading` overlaps one at (`dx`, `dy`).

    Either step may be negative. Both are `UNREACHABLE_DISTANCE` if the discs never overlap.
    """
    is_diagonal = heading & 1
    dot_product = dx * get_step_x(heading) + dy * get_step_y(heading)
    cross_product = dy * get_step_x(heading) - dx * get_step_y(heading)
    discriminant = (radius_sum * radius_sum << is_diagonal) - cross_product * cross_product
    half_chord = ceil_sqrt(select_max(discriminant, 0))
    entry_step, exit_step = (
        (dot_product - half_chord) >> is_diagonal,
        (dot_product + half_chord + is_diagonal) >> is_diagonal,
    )
    return select_where(discriminant > 0, entry_step, UNREACHABLE_DISTANCE), select_where(
        discriminant > 0, exit_step, UNREACHABLE_DISTANCE
    )


@inlined_kernel
def count_steps_to_disc(dx: int, dy: int, heading: int, radius_sum: int) -> int:
    """Return the steps along `heading` until a disc touches one at (`dx`, `dy`), else `UNREACHABLE_DISTANCE`."""
    entry_step = compute_overlap_interval(dx, dy, heading, radius_sum)[0]
    return select_where(entry_step >= 0, entry_step, UNREACHABLE_DISTANCE)


@kernel
def is_segment_near_point(dx: int, dy: int, segment_x: int, segment_y: int, max_distance: int) -> bool:
    """Return whether the segment from the origin to (`segment_x`, `segment_y`) passes near the point (`dx`, `dy`).

    The distance must be strictly less than `max_distance`.
    """
    dot_product, squared_length = dx * segment_x + dy * segment_y, segment_x * segment_x + segment_y * segment_y
    if dot_product <= 0:
        return discs_overlap(dx, dy, max_distance)
    if dot_product >= squared_length:
        return discs_overlap(dx - segment_x, dy - segment_y, max_distance)
    cross_product = dy * segment_x - dx * segment_y
    return cross_product * cross_product < max_distance * max_distance * squared_length


@kernel
def disc_overlaps_cone(
    forward_offset: int, left_offset: int, radius: int, cone_length: int, start_width: int, end_width: int
) -> bool:
    """Return whether a disc of `radius` at (`forward_offset`, `left_offset`) overlaps a cone template.

    The template is a trapezoid of `cone_length` that widens from `start_width` at the origin to `end_width`.
    """
    lateral_offset, start_half_width, end_half_width = abs(left_offset), start_width // 2, end_width // 2
    is_inside = (
        0 <= forward_offset <= cone_length
        and (lateral_offset - start_half_width) * cone_length <= (end_half_width - start_half_width) * forward_offset
    )
    return (
        is_inside
        or is_segment_near_point(forward_offset, lateral_offset, 0, start_half_width, radius)
        or is_segment_near_point(
            forward_offset, lateral_offset - start_half_width, cone_length, end_half_width - start_half_width, radius
        )
        or is_segment_near_point(forward_offset - cone_length, lateral_offset, 0, end_half_width, radius)
    )
