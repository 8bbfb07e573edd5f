"""The lobby's fields for the road games: the player count, and each person's faction and build."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

from raskoll_env.burnt_earth.builds import BuildRules, assemble_build
from raskoll_env.burnt_earth.conversion import format_title, list_enum_names, to_bit_set
from raskoll_env.burnt_earth.kernels.catalogue import MAX_STOCK, Catalogue, Chassis
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build
from raskoll_env.burnt_earth.rendering import glossary
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rule_packing import pack_catalogue
from raskoll_env.burnt_earth.schema import RoadRules
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.presentation.lobby import Form, Option, select_integer
from raskoll_env.core.validation.models import get_field_bounds

CHOSEN_LOADOUT = "chosen"  # the lobby's value for a list of builds
LOADOUT_OPTIONS = {
    option.value: option
    for option in (
        Option("dealt", "Factions are dealt, and everyone shops"),
        Option("stock", "Factions are dealt, with their stock rigs"),
        Option("standard", "The standard crew for everyone"),
        Option(CHOSEN_LOADOUT, "Choose them here"),
        Option("shop", "Everyone chooses in the shop"),
        Option("random", "At random"),
        Option("mirror_armed", "The same stock rig for everyone"),
        Option("mirror", "The same rig for everyone, unarmed"),
    )
}
NO_ITEM = Option("none", "Nothing more")
STOCK_BUILD = "stock"


def select_player_count(rules: RoadRules, form: Form, max_count: int | None = None) -> int:
    """Add the number of players to `form`, up to `max_count` or the rules' own limit, and return it."""
    lower_bound, upper_bound = get_field_bounds(type(rules).model_fields["players"])
    player_counts = range(lower_bound, min(upper_bound, max_count or upper_bound) + 1)
    return select_integer(form, "players", "Players", player_counts, rules.seats)


def select_loadout_name(form: Form, loadout_names: Iterable[str], default: Any) -> str:
    """Add the choice between `loadout_names` to `form`, and return it. `default` is the rules' `loadout`."""
    return form.select("loadout", "Faction and build", [LOADOUT_OPTIONS[name] for name in loadout_names], default)


class BuildSelector:
    """Adds the fields of builds to `form`. Each field offers only what keeps the build legal under `rules`.

    Args:
        rules: The rules of the game.
        form: The lobby's form.
        is_campaign: Whether the upgrades that only a campaign sells are on offer.
    """

    def __init__(self, rules: RoadRules, form: Form, is_campaign: bool = False) -> None:
        self._rules, self._form, self._armoury = rules, form, glossary.build_scene_armoury(rules)
        self._catalogue: Catalogue = create_record(Catalogue)
        self._stars_taken = 0
        pack_catalogue(rules, self._catalogue, is_campaign)

    def select_faction(self, seat: int, describe_faction: Callable[..., str] = glossary.describe_rig) -> str:
        """Add the faction of `seat`, with each option's note from `describe_faction(armoury, row)`, and return it."""
        options = [
            Option(row.name, format_title(row.name), describe_faction(self._armoury, row))
            for row in self._armoury.factions
            if row.enabled
        ]
        default = options[seat % len(options)].value
        return self._form.select(f"faction_{seat}", f"{SEAT_NAMES[seat]}'s faction", options, default)

    def select_purchases(self, seat: int, build: BuildRules, descriptions: Mapping[str, str]) -> BuildRules:
        """Add a field for each purchase from the items in `descriptions`, and return `build` with them."""
        item_ids = self._rules.item_ids
        for purchase_index in range(MAX_STOCK):
            builds = {name: self._add_item(build, name) for name in descriptions if name != self._rules.sidearm}
            options = [
                Option(name, f"{format_title(name)} ({cost} Scrap)", descriptions[name])
                for name, cost in ((name, self._catalogue.shop_items[item_ids[name]].cost) for name in builds)
                if self._compute_remaining_scrap(builds[name]) is not None
            ]
            if not options:
                break
            label = f"{SEAT_NAMES[seat]} buys ({self._compute_remaining_scrap(build)} Scrap left)"
            if (name := self._form.select(f"item_{seat}_{purchase_index}", label, [NO_ITEM, *options])) not in builds:
                break
            build = builds[name]
        return build

    def select_rigs(self, seats: Sequence[int]) -> list[dict[str, Any]]:
        """Return a `loadout` list. `seats` choose their rigs, and the others get the other factions' stock rigs."""
        builds = {seat: self._select_rig(seat) for seat in seats}
        factions = [name for name, faction in self._rules.factions.items() if faction.enabled]
        chosen_factions = {build.faction for build in builds.values()}
        rival_factions = cycle(sorted(factions, key=chosen_factions.__contains__))
        return [
            (builds.get(seat) or self._create_stock_build(next(rival_factions))).model_dump(exclude_none=True)
            for seat in range(self._rules.seats)
        ]

    def _select_rig(self, seat: int) -> BuildRules:
        faction, armoury = self.select_faction(seat), self._armoury
        stock_build = self._create_stock_build(faction)
        stock_names = [*stock_build.weapons, *stock_build.upgrades, *(member.role for member in stock_build.crew)]
        stock_note = glossary.join_sentences(", ".join(map(format_title, stock_names)))
        options = [Option(STOCK_BUILD, "The faction's stock rig", stock_note)]
        options += [
            Option(name, f"My own {format_title(name)}", glossary.describe_chassis(armoury, name))
            for name in list_enum_names(Chassis)
        ]
        options += [
            Option(
                f"star {row.name}", f"{format_title(row.name)} ({row.cost} Scrap)", glossary.describe_star(armoury, row)
            )
            for row in armoury.stars
            if self._compute_remaining_scrap(BuildRules(faction=faction, star=row.name)) is not None
        ]
        match self._form.select(f"rig_{seat}", f"{SEAT_NAMES[seat]}'s rig", options).split(maxsplit=1):
            case [_, star_name]:
                build = BuildRules(faction=faction, star=star_name)
            case [chassis] if chassis != STOCK_BUILD:
                build = BuildRules(faction=faction, chassis=chassis)
            case _:
                return stock_build
        descriptions = glossary.describe_items(armoury)
        item_names = (*self._rules.weapons, *self._rules.upgrades, "passenger")
        build = self.select_purchases(seat, build, {name: descriptions[name] for name in item_names})
        self._stars_taken |= to_bit_set([list(self._rules.factions).index(faction)] * bool(build.star))
        return build

    def _create_stock_build(self, faction: str) -> BuildRules:
        """Return the build with each item of the faction's `stock` that it can buy."""
        build = BuildRules(faction=faction)
        for name in self._rules.factions[faction].stock:
            if self._compute_remaining_scrap(larger_build := self._add_item(build, name)) is not None:
                build = larger_build
        return build

    def _add_item(self, build: BuildRules, name: str) -> BuildRules:
        key = "weapons" if name in self._rules.weapons else "upgrades" if name in self._rules.upgrades else "crew"
        return BuildRules.model_validate(dict(build) | {key: (*getattr(build, key), name)})

    def _compute_remaining_scrap(self, build: BuildRules) -> int | None:
        """Return the Scrap that `build` leaves unspent, or `None` if it is illegal."""
        crew: Crew = create_record(Crew)
        try:
            assemble_build(self._rules, build, self._catalogue, create_record(Build), crew, self._stars_taken)
        except ValueError:
            return None
        return crew.scrap
