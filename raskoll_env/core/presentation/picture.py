"""The input and output of a game's `draw_scene`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, NamedTuple

PUBLIC_VIEWER = -1  # as `Scene.player`: a viewer who sees only what every seat sees


class Scene(NamedTuple):
    """A game state as JSON values, which another release may have stored.

    Attributes:
        rules: The complete rules.
        position: The position, as `Game.position` returns it.
        events: The events of the last step.
        player: The viewing seat, `PUBLIC_VIEWER`, or `None` for a spectator who sees everything.
    """

    rules: Mapping[str, Any]
    position: Mapping[str, Any]
    events: Sequence[Mapping[str, Any]]
    player: int | None = None


class Sprite(NamedTuple):
    """SVG markup that fits in `width` by `height` pixels, with the origin at the top left."""

    markup: str
    width: int
    height: int
    definitions: frozenset[str]  # the SVG elements that `markup` references by id

    def svg(self) -> str:
        """Return the sprite as a complete SVG document."""
        return build_svg_document(self.width, self.height, self.markup, self.definitions)


class Layer(NamedTuple):
    """A sprite whose top left corner is at pixel (`x`, `y`) of a picture."""

    x: int
    y: int
    sprite: Sprite

    @property
    def markup(self) -> str:
        """The sprite's markup, translated to its position."""
        return f'<g transform="translate({self.x} {self.y})">{self.sprite.markup}</g>'


@dataclass(frozen=True)
class Picture:
    """An image of `width` by `height` pixels, as layers from bottom to top.

    Few sprites change between steps, so frames and replays cache each distinct sprite.
    """

    width: int
    height: int
    label: str  # the accessible description
    layers: tuple[Layer, ...]
    origin: tuple[int, int] = (0, 0)  # the layers' coordinates of the top left corner

    @property
    def definitions(self) -> frozenset[str]:
        """The SVG elements that the layers reference by id."""
        return frozenset().union(*(layer.sprite.definitions for layer in self.layers))

    def svg(self) -> str:
        """Return the picture as a complete SVG document."""
        markup = "\n".join(layer.markup for layer in self.layers)
        return build_svg_document(self.width, self.height, markup, self.definitions, self.label, self.origin)

    def crop(self, left: int, top: int, width: int, height: int) -> "Picture":
        """Return this rectangle of the picture, with the layers that overlap it. Coordinates keep their meaning."""
        layers = tuple(
            layer
            for layer in self.layers
            if left - layer.sprite.width < layer.x < left + width and top - layer.sprite.height < layer.y < top + height
        )
        return replace(self, width=width, height=height, layers=layers, origin=(left, top))


def build_svg_document(
    width: int, height: int, markup: str, definitions: Iterable[str], label: str = "", origin: tuple[int, int] = (0, 0)
) -> str:
    """Return an SVG document around `markup`. Elements must opt in to pointer events."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{origin[0]} {origin[1]} {width} {height}" '
        f'width="{width}" height="{height}" role="img" aria-label="{escape_text(label)}">\n'
        f"<defs>{''.join(sorted(definitions))}</defs>\n"
        f'<g pointer-events="none">\n{markup}\n</g></svg>\n'
    )


def to_printable(text: str) -> str:
    """Replace each unprintable character of `text` with a space, as XML and terminals require."""
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)


def escape_text(text: str) -> str:
    """Return `text` as printable, escaped XML character data."""
    return escape(to_printable(text))
