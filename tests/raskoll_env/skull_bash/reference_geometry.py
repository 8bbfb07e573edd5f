"""A reference implementation of the Pit's geometry, independent of the kernels."""

from tests.raskoll_env.skull_bash.helpers import DIRECTION_OFFSETS, make_basher


class ReferenceBoard:
    def __init__(self, width, length, grid="square"):
        self.width, self.length, self.is_hex = width, length, grid == "hex"
        self.rules = {"width": width, "length": length} | ({"grid": grid} if self.is_hex else {})
        self.cells = [(x, y) for y in range(length) for x in range(self.get_row_width(y))]
        self.directions = [
            direction for direction in DIRECTION_OFFSETS if not (self.is_hex and direction in ("N", "S"))
        ]
        self.edge_directions = self.directions if self.is_hex else ["N", "E", "S", "W"]

    @classmethod
    def from_game(cls, game):
        rules = game.rules
        return cls(rules.width, rules.length, getattr(rules, "grid", "square"))

    def is_short(self, y):
        return self.is_hex and (y - self.length // 2) % 2 == 1

    def get_row_width(self, y):
        return self.width - self.is_short(y)

    def get_neighbor(self, cell, direction):
        """Return the neighbor of `cell` in the absolute `direction`, or `None` outside the Pit."""
        (x, y), (dx, dy) = cell, DIRECTION_OFFSETS[direction]
        if self.is_hex and dy:
            dx = (dx > 0) - (not self.is_short(y))
        x, y = x + dx, y + dy
        is_inside = direction in self.directions and 0 <= y < self.length and 0 <= x < self.get_row_width(y)
        return (x, y) if is_inside else None

    def list_ray_cells(self, cell, direction):
        cells = []
        while cell := self.get_neighbor(cell, direction):
            cells.append(cell)
        return cells

    def get_edge_neighbors(self, cell):
        return {self.get_neighbor(cell, direction) for direction in self.edge_directions} - {None}

    def compute_distance(self, start_cell, end_cell):
        reached_cells, step_count = {tuple(start_cell)}, 0
        while tuple(end_cell) not in reached_cells:
            reached_cells |= {
                self.get_neighbor(cell, direction) for cell in reached_cells for direction in self.directions
            } - {None}
            step_count += 1
        return step_count

    def rotate_cell(self, cell):
        x, y = cell
        return [self.get_row_width(y) - 1 - x, self.length - 1 - y]

    def sample_teams(self, rng, max_team_size):
        first_size, second_size = rng.randint(1, max_team_size), rng.randint(1, max_team_size)
        cells = rng.sample(self.cells, first_size + second_size)
        return [make_basher(*cell) for cell in cells[:first_size]], [make_basher(*cell) for cell in cells[first_size:]]


def get_opposite_direction(direction):
    return list(DIRECTION_OFFSETS)[list(DIRECTION_OFFSETS).index(direction) - 4]


def rotate_position(board, position):
    """Return `position` with the Pit rotated by 180 degrees and the sides swapped."""
    rotated_position = dict(position, skull=board.rotate_cell(position["skull"]))
    rotated_position["bashers"] = [
        [dict(basher, square=basher["square"] and board.rotate_cell(basher["square"])) for basher in team]
        for team in reversed(position["bashers"])
    ]
    if position["phase"] != "over":
        rotated_position["to_move"] = 1 - position["to_move"]
    if "rubble" in position:
        rotated_position["rubble"] = [
            board.rotate_cell(rubble_square) for rubble_square in reversed(position["rubble"])
        ]
    if "activations" in position:
        rotated_position["activations"] = position["activations"][::-1]
    if "activation" in position:
        rotated_position["activation"] = dict(position["activation"], side=1 - position["activation"]["side"])
    if position.get("winner") is not None:
        rotated_position["winner"] = 1 - position["winner"]
    return rotated_position
