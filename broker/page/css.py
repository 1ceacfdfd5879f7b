"""Parse CSS values and compare them semantically."""

import re
from collections.abc import Iterator
from colorsys import rgb_to_hls
from functools import lru_cache
from typing import Any, NamedTuple

from broker.page.color import Rgba, parse_color

SIDES = ("top", "right", "bottom", "left")
CORNERS = ("top-left", "top-right", "bottom-right", "bottom-left")
SPACING_PROPERTIES = (*(f"{box}-{side}" for box in ("margin", "padding") for side in SIDES), "row-gap", "column-gap")
_COMPUTED_COLOR = re.compile(r"\b(?:rgba?|(?:ok)?l(?:ab|ch)|color)\([^()]*\)")
_URL = re.compile(r'url\("(?:[^"\\]|\\.)*"?\)?')
_PX = re.compile(r"(-?[\d.]+(?:e[+-]?\d+)?)px")
_ABSOLUTE_UNITS = {
    **{unit: (px, "px") for unit, px in {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54}.items()},
    "mm": (96 / 25.4, "px"),
    "ms": (0.001, "s"),
    "turn": (360, "deg"),
}
_HAIRLINE_PX = 2
_MIN_CHROMA = 40  # out of 255; tinted grays such as slate are below it


class Quantity(NamedTuple):
    number: float
    unit: str


ValueComponent = Quantity | Rgba | str


class Shadow(NamedTuple):
    color: Rgba
    x: float
    y: float
    blur: float


def parse_px(computed: str) -> float:
    """Return the px length in `computed`, or 0 for any other value, such as `auto` or a percentage."""
    match = _PX.fullmatch(computed)
    return float(match[1]) if match else 0.0


@lru_cache(maxsize=1024)
def extract_colors(computed: str) -> tuple[Rgba, ...]:
    """Return the colors in the value `computed`, in order."""
    return tuple(map(parse_color, _COMPUTED_COLOR.findall(_URL.sub("", computed))))


@lru_cache(maxsize=1024)
def parse_outer_shadows(computed: str) -> tuple[Shadow, ...]:
    """Return the visible outer shadows in `computed`."""
    outer = (Shadow(color, *lengths[:3]) for color, lengths, inset in _iter_shadow_layers(computed) if not inset)
    return tuple(shadow for shadow in outer if any(shadow[1:]))


@lru_cache(maxsize=1024)
def get_inset_shadow_colors(computed: str) -> tuple[Rgba, ...]:
    """Return the colors of the inset shadows in `computed` that are wider than `_HAIRLINE_PX`."""
    return tuple(
        color
        for color, (x, y, *blur_and_spread), inset in _iter_shadow_layers(computed)
        if inset and max(abs(x), abs(y)) + sum(blur_and_spread) > _HAIRLINE_PX
    )


def _iter_shadow_layers(computed: str) -> Iterator[tuple[Rgba, list[float], bool]]:
    """Yield the color, lengths and inset flag of each non-transparent shadow."""
    for layer in re.findall(rf"{_COMPUTED_COLOR.pattern}[^,)]*", computed):
        color, lengths = extract_colors(layer)[0], [float(length) for length in _PX.findall(layer)]
        if color.a > 0 and len(lengths) >= 3:
            yield color, lengths, "inset" in layer


def get_hue(color: Rgba) -> float | None:
    """Return the hue in degrees, or None for a gray or transparent `color`."""
    if color.a == 0 or max(color[:3]) - min(color[:3]) < _MIN_CHROMA:
        return None
    return rgb_to_hls(*(channel / 255 for channel in color[:3]))[0] * 360


def get_first_font_family(font_stack: str) -> str:
    return font_stack.partition(",")[0].strip(" \"'")


def parse_value_components(value: str, em: float, rem: float) -> list[ValueComponent]:
    """Parse `value` into keywords, colors and quantities, with lengths in px and times in s."""
    import tinycss2

    units = _ABSOLUTE_UNITS | {"em": (em, "px"), "rem": (rem, "px")}
    return _convert_tokens(tinycss2.parse_component_value_list(value, skip_comments=True), units)


def are_components_equal(a: ValueComponent, b: ValueComponent) -> bool:
    if isinstance(a, Rgba) and isinstance(b, Rgba):
        channels_match = all(abs(x - y) <= 0.6 for x, y in zip(a[:3], b[:3], strict=True))
        return abs(a.a - b.a) < 0.006 and (channels_match or a.a == 0)
    if isinstance(a, Quantity) and isinstance(b, Quantity):
        tolerance = 0.02 if a.unit == "px" else 1e-4  # Layout rounds to 1/64 px.
        return abs(a.number - b.number) <= tolerance and (a.unit == b.unit or b.number == 0)
    return a == b


def _convert_tokens(tokens: list[Any], units: dict[str, tuple[float, str]]) -> list[ValueComponent]:
    components: list[ValueComponent] = []
    for token in tokens:
        if token.type in ("number", "percentage", "dimension"):
            unit = token.lower_unit if token.type == "dimension" else "%" if token.type == "percentage" else ""
            scale, unit = units.get(unit, (1, unit))
            components.append(Quantity(token.value * scale, unit))
        elif token.type in ("ident", "hash", "function") and (color := _try_parse_color(token.serialize())):
            components.append(color)
        elif token.type == "function":
            components += [token.lower_name, "(", *_convert_tokens(token.arguments, units), ")"]
        elif token.type == "string":
            # Quoted and unquoted font family names are equivalent.
            components += [_try_parse_color(word) or word for word in token.value.lower().split()]
        elif token.type == "error":
            components.append(token.kind)
        elif token.type != "whitespace":
            components.append(token.serialize().lower())
    return components


def _try_parse_color(text: str) -> Rgba | None:
    try:
        return parse_color(text)
    except ValueError:
        return None
