"""The base analyzer of the Burnt Earth games, which share factions and builds bought with Scrap."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from raskoll_env.burnt_earth import conversion
from raskoll_env.burnt_earth.conversion import select_by_bits
from raskoll_env.burnt_earth.kernels.catalogue import FIRST_RECRUIT, FIRST_STAR, FIRST_UPGRADE, NO_ID, Catalogue, Role
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.schema import MAX_BUDGET, RoadRules
from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.balance.analyzer import (
    Coordinates,
    GameAnalyzer,
    Mechanic,
    RuleChanges,
    list_ability_mechanics,
)
from raskoll_experiments.balance.event_collection import Array, Columns
from raskoll_experiments.balance.trials import apply_changes

PASSENGER = "passenger"


class PricedItem(NamedTuple):
    """An item that a build can buy."""

    item_id: int  # its index in the catalogue, and its bit in the column `owned_items`
    category: str  # "weapon", "upgrade", "star" or "crew"
    price: int  # in Scrap


def extract_build_columns(builds: Array, crews: Array) -> Columns:
    """Return the columns `faction` and `owned_items` (a bit set), from records with shape (games, seats)."""
    crew_members = crews["members"]

    def to_bit_mask(item_indices: Array, first_bit: int = 0) -> Array:
        return np.where(item_indices == NO_ID, 0, 1 << first_bit + item_indices.astype(np.int64).clip(0))

    weapon_ids = np.concatenate([builds["mounts"], crew_members["gun"], crew_members["blade"]], axis=-1)
    has_passenger = crew_members["status"][..., Role.PASSENGER] != CrewStatus.ABSENT
    owned_items = np.bitwise_or.reduce(to_bit_mask(weapon_ids), axis=-1) | to_bit_mask(builds["star"], FIRST_STAR)
    owned_items |= builds["upgrades"].astype(np.int64) << FIRST_UPGRADE
    owned_items |= has_passenger.astype(np.int64) << FIRST_RECRUIT + Role.PASSENGER
    return {"faction": builds["faction"], "owned_items": owned_items}


def list_enabled_ability_mechanics(rules: RoadRules, event_type: int) -> list[Mechanic]:
    """Return a mechanic for each enabled ability that emits `event_type`, which one with only `range` does not."""
    logged_names = {name for name, row in rules.abilities.items() if row.enabled and row.terms.keys() - {"range"}}
    return list_ability_mechanics(rules.abilities, logged_names, event_type)


def get_coordinates(events: Columns) -> Coordinates:
    """Return the `x` and `y` details of `events`, in inches."""
    return events["x"] / INCH, events["y"] / INCH


class RoadAnalyzer(GameAnalyzer):
    """The analysis that the race, Skirmish and the campaign share."""

    TEAM_KEY = "loadout"
    RANDOM_FACTION_LOADOUTS: ClassVar[tuple[str, ...]]  # the loadouts that assign factions at random, default first

    format_title = staticmethod(conversion.format_title)
    rules: RoadRules

    @property
    def loadout(self) -> Any:
        """The rule `loadout`: a name, or a build for each seat."""
        return dict(self.rules)["loadout"]

    @property
    def has_asymmetric_seats(self) -> bool:
        return not isinstance(self.loadout, str) and any(build != self.loadout[0] for build in self.loadout)

    @property
    def has_chosen_teams(self) -> bool:
        return self.loadout in ("shop", "dealt")

    @property
    def spendable_scrap(self) -> int | None:
        """The highest price that a player can ever pay, or `None` if there is no such limit."""
        return self.rules.budget

    @property
    def faction_ids(self) -> dict[str, int]:
        """The row index of each enabled faction, by name."""
        return {name: index for index, (name, row) in enumerate(self.rules.factions.items()) if row.enabled}

    @property
    def random_faction_changes(self) -> RuleChanges | None:
        """The changes that assign factions at random, or `None` if different factions never meet."""
        if self.loadout in ("mirror", "mirror_armed") or len(self.faction_ids) < 2:
            return None
        loadout = self.loadout if self.loadout in self.RANDOM_FACTION_LOADOUTS else self.RANDOM_FACTION_LOADOUTS[0]
        return self.free_for_all_changes | {"loadout": loadout}

    @property
    def fixed_cost(self) -> int:
        """The Scrap that a random build spends before it samples any item."""
        return 0

    @property
    def random_team_changes(self) -> RuleChanges | None:
        if self.loadout == "mirror":
            return None
        # The budget is raised if necessary, so that every item is bought in some games.
        max_price = max((item.price for item in self.items.values()), default=0)
        budget = min(max(self.rules.budget, max_price + self.fixed_cost), MAX_BUDGET)
        return self.free_for_all_changes | {"loadout": "random", "budget": budget}

    @cached_property
    def catalogue(self) -> Catalogue:
        """The catalogue of a random loadout, which does not sell items that have no effect in this game."""
        rules = apply_changes(self.game, self.rules, self.free_for_all_changes | {"loadout": "random"})
        return view_first_record(get_ruleset(self.game, rules).record).catalogue  # type: ignore[no-any-return]

    @cached_property
    def items(self) -> dict[str, PricedItem]:
        """The items that a build can buy, by name."""
        rules, priced_items = self.rules, {}
        names_by_category = {"weapon": [*rules.weapons], "upgrade": [*rules.upgrades], "star": [*rules.stars]}
        for category, item_names in (*names_by_category.items(), ("crew", [PASSENGER])):
            for name in item_names:
                shop_item = self.catalogue.shop_items[item_id := rules.item_ids[name]]
                is_available = shop_item.faction == NO_ID or shop_item.faction in self.faction_ids.values()
                if shop_item.for_sale and is_available and name != rules.sidearm:
                    priced_items[name] = PricedItem(item_id, category, shop_item.cost)
        return priced_items

    def get_default_purchases(self, faction: str) -> Sequence[str]:
        """Return the items that the usual build of `faction` tries to buy, in order."""
        return self.rules.factions[faction].stock

    def describe_mirror_trial(self) -> str:
        return "Every seat had the same faction and the same rig." if self.mirror_changes else ""

    def is_setup_complete(self, positions: Array) -> Array:
        return positions["round"] > 0

    def encode_teams(self, columns: Columns) -> Array:
        return np.stack([columns["faction"], columns["owned_items"]], axis=2)

    def describe_team(self, team_code: Sequence[int]) -> str:
        faction_id, bit_set = team_code
        owner_title = "A crew" if faction_id == NO_ID else self.format_title(list(self.rules.factions)[faction_id])
        item_titles = [self.format_title(name) for name in self._list_items(bit_set) if name != self.rules.sidearm]
        return f"{owner_title} ({', '.join(item_titles)})" if item_titles else owner_title

    @cached_property
    def _item_names(self) -> dict[int, str]:
        return {item_id: name for name, item_id in self.rules.item_ids.items()}

    def _list_items(self, bit_set: int) -> list[str]:
        return [self._item_names[item_id] for item_id in select_by_bits(bit_set, range(max(self._item_names) + 1))]

    def format_teams(self, columns: Columns) -> Mapping[str, Sequence[Sequence[str]]]:
        bit_sets, inverse_indices = np.unique(columns["owned_items"], return_inverse=True)
        build_texts = np.array([" ".join(self._list_items(bit_set)) for bit_set in bit_sets.tolist()], object)
        faction_names = np.array([*self.rules.factions, ""], object)  # `NONE` indexes the last entry
        return {
            "faction": faction_names[columns["faction"]].tolist(),
            "build": build_texts[inverse_indices.reshape(columns["owned_items"].shape)].tolist(),
        }
