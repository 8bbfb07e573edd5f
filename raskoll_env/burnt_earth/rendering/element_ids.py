"""The ids of the SVG elements that controls and captions refer to."""


def format_seat_id(seat: int) -> str:
    """Return the element id of the card of `seat`."""
    return f"seat:{seat}"


def format_garage_id(seat: int) -> str:
    """Return the element id of the campaign score of `seat`."""
    return f"garage:{seat}"


def format_rig_id(seat: int) -> str:
    """Return the element id of the rig of `seat`."""
    return f"rig:{seat}"


def format_token_id(token_kind: str) -> str:
    """Return the element id that all tokens of `token_kind` share."""
    return f"token:{token_kind}"


def format_offer_id(name: str) -> str:
    """Return the element id of the shop tile of `name`."""
    return f"offer:{name}"


def format_character_id(seat: int, role: str) -> str:
    """Return the element id of the character of `seat` that has `role`."""
    return f"character:{seat},{role}"


def format_deployment_id(action: str) -> str:
    """Return the element id of the deployment point that the action named `action` selects."""
    return "place:" + ",".join(action.split()[1:])
