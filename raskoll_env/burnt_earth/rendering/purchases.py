"""What the garage kernels say about a buyer's purchases, for the play page."""

from raskoll_env.burnt_earth.conversion import select_by_bits
from raskoll_env.burnt_earth.kernels.catalogue import Catalogue
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import Build, PurchaseError, check_purchase, find_eligible_carriers
from raskoll_env.burnt_earth.positions.loader import load_build, load_members
from raskoll_env.burnt_earth.positions.schema import BuildSchema, MemberSchema, validate_known_keys
from raskoll_env.burnt_earth.rule_packing import pack_catalogue
from raskoll_env.burnt_earth.schema import ROLE_NAMES, RoadRules
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.presentation.text_format import JsonObject

PURCHASE_ERROR_TEXTS = {
    PurchaseError.NONE: "",
    PurchaseError.NOT_FOR_SALE: "Not for sale",
    PurchaseError.OTHER_ARMOURY: "Another faction's",
    PurchaseError.WRONG_CHASSIS: "Its rig cannot mount your weapons",  # the shop lists no weapon of another chassis
    PurchaseError.ALREADY_OWNED: "You have it already",
    PurchaseError.NO_MOUNT: "No free mount",
    PurchaseError.NO_CARRIER: "Nobody can carry another",
    PurchaseError.STAR_TAKEN: "Your faction has had its Star Driver",
    PurchaseError.OVER_BUDGET: "Not enough Scrap",
}


class Buyer:
    """The records of `document`, a position's rig or garage that has a faction and a chassis."""

    def __init__(self, rules: RoadRules, document: JsonObject) -> None:
        self._item_ids = rules.item_ids
        self._catalogue, self._build, self._crew = map(create_record, (Catalogue, Build, Crew))
        pack_catalogue(rules, self._catalogue, is_campaign=True)
        load_build(rules, validate_known_keys(BuildSchema, document), self._build)
        members = [validate_known_keys(MemberSchema, member) for member in document["crew"]]
        load_members(rules, self._catalogue, members, self._crew)
        self._crew.scrap = document["scrap"]

    def explain_unavailability(self, item_name: str, is_star_taken: bool) -> str:
        """Return the reason that `item_name` cannot be bought, or "" if it can."""
        stars_taken = is_star_taken << self._build.faction
        error = check_purchase(self._catalogue, self._build, self._crew, self._item_ids[item_name], stars_taken)
        return PURCHASE_ERROR_TEXTS[error]

    def list_carriers(self, weapon_name: str) -> list[str]:
        """Return the roles that can take the crew weapon `weapon_name`."""
        carrier_mask = find_eligible_carriers(self._catalogue, self._crew, self._item_ids[weapon_name])
        return select_by_bits(carrier_mask, ROLE_NAMES)
