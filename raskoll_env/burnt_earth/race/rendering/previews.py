"""Previews of moves and attacks for the play page, computed by calling the rule kernels from Python."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from raskoll_env.burnt_earth.conversion import format_title, select_by_bits, to_inches
from raskoll_env.burnt_earth.kernels.ability_state import build_unopposed_situation
from raskoll_env.burnt_earth.kernels.circuit import locate_on_circuit
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, INCH, get_step_x, get_step_y, rotate_heading
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.kernels import movement, trajectories
from raskoll_env.burnt_earth.race.kernels.abilities import sum_roll_modifiers
from raskoll_env.burnt_earth.race.kernels.shooting import compute_gun_range
from raskoll_env.burnt_earth.race.positions.loader import read_position
from raskoll_env.burnt_earth.race.rendering.rig_layers import compute_weapon_cone
from raskoll_env.burnt_earth.race.rendering.scene import RaceScenePosition, RaceSceneRules
from raskoll_env.burnt_earth.race.rule_packing import build_rule_record
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import NO_OBSTACLE, WALL_OBSTACLE, RaceState, Rig, Rules
from raskoll_env.burnt_earth.rendering import figures, frame, overlays
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.scene import ScenePoint
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.tokens import FIGURE_RADIUS
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.presentation.controls import Control, Preview
from raskoll_env.rendering.palette import DARK_RED, OUTLINE_COLOR, PRIMARY_TEXT
from raskoll_env.rendering.svg import build_group, draw_circle, draw_line, translate_group


@dataclass(frozen=True)
class _CacheKey:
    key: str
    rules: RaceRules = field(compare=False)
    position: Mapping[str, Any] = field(compare=False)


class ActionPreviewer:
    """Builds previews for the active rig from one position, loaded both as kernel records and as a scene."""

    def __init__(self, rules: RaceRules, position: Mapping[str, Any]) -> None:
        self.rule_record: Rules = build_rule_record(rules)
        self.race: RaceState = self.rule_record.opening
        read_position(rules, position, self.race)
        self.seat: int = self.race.turn.seat
        self.rig: Rig = self.race.rigs[self.seat]
        self.display_rules = RaceSceneRules.model_validate(rules.model_dump())
        self.display_position = RaceScenePosition.model_validate(position)
        self.table_view = Viewport.fit_to_box(self.display_position.track, frame.TERRAIN_BOX)

    @classmethod
    def get_cached(cls, rules: RaceRules, position: Mapping[str, Any]) -> "ActionPreviewer":
        """Return a cached previewer, since each legal action of a position requests one."""
        return _create_previewer(_CacheKey(rules.model_dump_json() + json.dumps(position), rules, position))

    def _draw_ghost_rig(self, location: ScenePoint, heading: int, outline_color: str) -> str:
        """Return the SVG of a translucent copy of the rig at `location`."""
        display_rig = self.display_position.rigs[self.seat]
        disc_markup = draw_circle(
            0, 0, FIGURE_RADIUS, fill=PRIMARY_TEXT, fill_opacity=0.6, stroke=outline_color, stroke_width=3
        )
        body_markup = build_group(figures.draw_chassis(display_rig.chassis, SEAT_COLORS[self.seat].fill), opacity=0.9)
        figure_scale = self.display_rules.rig_radius * self.table_view.scale / FIGURE_RADIUS
        rotation = figures.heading_to_degrees(HEADING_NAMES[heading])
        return translate_group(
            *self.table_view.to_pixels(location), disc_markup, body_markup, scale=figure_scale, rotation=rotation
        )

    def preview_turn(self, heading_change: int) -> Preview:
        """Return a preview of the rig turned in place by `heading_change` eighths to the left."""
        location = self.display_position.rigs[self.seat].at
        return Preview(self._draw_ghost_rig(location, rotate_heading(self.rig.heading, heading_change), OUTLINE_COLOR))

    def _preview_path(self, path_points: list[tuple[int, int]], heading: int, is_harmful: bool) -> Preview:
        path = [(to_inches(x), to_inches(y)) for x, y in [(self.rig.x, self.rig.y), *path_points]]
        route, color = self.table_view.format_path(path), DARK_RED if is_harmful else OUTLINE_COLOR
        path_markup = draw_line(route, color, 8) + draw_line(route, PRIMARY_TEXT, 4)
        ghost_markup = self._draw_ghost_rig(path[-1], heading, color)
        return Preview(path_markup + ghost_markup, route, self.table_view.to_pixels(path[-1]))

    def _format_progress_gain(self, x: int, y: int) -> str:
        if self.rule_record.is_arena:
            return ""
        progress = locate_on_circuit(self.race.terrain, self.rig.lap, self.rig.sector, x, y)[2]
        progress_gain = round(to_inches(progress - self.rig.progress), 1)
        return f'{"Loses" if progress_gain < 0 else "Gains"} {abs(progress_gain):g}" of the lap.'

    def modify_spin_threshold(self, spin_threshold: int) -> int:
        """Return `spin_threshold` after the abilities that apply where the rig now stands."""
        modifiers = sum_roll_modifiers(self.race, self.rule_record, build_unopposed_situation(Roll.SKID), self.seat)
        return trajectories.modify_spin_threshold(spin_threshold, modifiers.bonus)

    def build_manoeuvre_control(self, name: str, speed: int) -> Control:
        """Return an unlabelled control with the path and risks of the manoeuvre `name` at `speed` inches."""
        race, rule_record, rig = self.race, self.rule_record, self.rig
        x, y, heading = rig.x, rig.y, rig.heading
        manoeuvre = list(trajectories.MANOEUVRE_TEMPLATES).index(name)
        nearby_objects = trajectories.find_nearby_objects(race, rule_record, self.seat, x, y, speed * INCH)
        trajectory = trajectories.trace_manoeuvre(
            race, rule_record, self.seat, nearby_objects, x, y, heading, speed, manoeuvre
        )
        bend_points = []
        for leg_index in range(trajectory.bend_count):
            step_budget = trajectories.compute_leg_steps(manoeuvre, speed, leg_index, heading)
            step_count = trajectories.sweep_ground_move(race, rule_record, nearby_objects, x, y, heading, step_budget)[
                0
            ]
            bend_points.append((x := x + step_count * get_step_x(heading), y := y + step_count * get_step_y(heading)))
            heading = rotate_heading(heading, trajectories.get_bend_angle(manoeuvre))
        spin_threshold = trajectories.get_spin_threshold(rule_record, manoeuvre, speed) if bend_points else 0
        spin_threshold = self.modify_spin_threshold(spin_threshold)
        is_crash = trajectory.obstacle == WALL_OBSTACLE and movement.is_crash(
            rule_record, trajectory.speed, trajectory.travelled
        )
        token_names = [format_title(kind.name) for kind in select_by_bits(trajectory.token_kinds, TokenKind)]
        sentences = [
            self._format_progress_gain(trajectory.x, trajectory.y),
            format_spin_risk(spin_threshold, " at each bend" * (len(bend_points) > 1)),
            f"Crosses: {', '.join(token_names)}." if token_names else "",
            f"Crashes, for {rule_record.crash_damage} damage." if is_crash else _format_contact(trajectory.obstacle),
        ]
        is_harmful = bool(is_crash or trajectory.hazard_count)
        preview = self._preview_path([*bend_points, (trajectory.x, trajectory.y)], trajectory.heading, is_harmful)
        note_text = " ".join(filter(None, sentences))
        is_fatal = is_crash and rule_record.crash_damage >= rig.health
        return Control(
            "",
            note=note_text,
            preview=preview,
            harmful=is_harmful,
            risky=spin_threshold > 0,
            warning="The crash would destroy your rig." * bool(is_fatal),
            is_interruption=lambda event: (
                event.kind in ("spin_out", "destroyed") and event.details["seat"] == self.seat
            ),
            continuation="drive on",
        )

    def build_slingshot_control(self, heading_change: int) -> Control:
        """Return an unlabelled control with the path of a Slingshot Slide that turns by `heading_change`."""
        x, y, _ = movement.compute_slingshot_end(self.race, self.rule_record, heading_change)
        preview = self._preview_path([(x, y)], rotate_heading(self.rig.heading, heading_change), is_harmful=True)
        note_text = (
            f"{self.rule_record.slingshot_damage} damage to each rig. {self._format_progress_gain(x, y)}".rstrip()
        )
        return Control("", note=note_text, preview=preview, harmful=True, risky=False)

    def preview_attack(self, weapon: str, target_seat: int) -> Preview:
        """Return the cone or the line of fire of `weapon` towards the seat `target_seat`."""
        rig, location = self.display_position.rigs[self.seat], self.display_position.rigs[target_seat].at
        weapon_id = [row.name for row in self.display_rules.weapons].index(weapon)
        cone_length = compute_gun_range(self.race, self.rule_record, self.rule_record.catalogue.weapons[weapon_id])
        if cone_corners := compute_weapon_cone(self.display_rules, rig, weapon, location, to_inches(cone_length)):
            return Preview(overlays.draw_flame(self.table_view.format_path(cone_corners)))
        return Preview(overlays.draw_shot_line(self.table_view.format_path([rig.at, location]), is_hit=False))


@lru_cache(maxsize=4)
def _create_previewer(cache_key: _CacheKey) -> ActionPreviewer:
    return ActionPreviewer(cache_key.rules, cache_key.position)


def format_spin_risk(spin_threshold: int, suffix: str = "") -> str:
    """Return the sentence for a spin-out on `spin_threshold` or less, ending in `suffix`, or "" for 0."""
    faces_text = "a 1" if spin_threshold == 1 else f"{spin_threshold} or less"
    return f"Spins out on {faces_text}{suffix}." if spin_threshold else ""


def _format_contact(obstacle: int) -> str:
    if obstacle == NO_OBSTACLE:
        return ""
    return f"Stops against {'a wall' if obstacle == WALL_OBSTACLE else SEAT_NAMES[obstacle]}."
