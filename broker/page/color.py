"""CSS colors, compositing and WCAG contrast."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple


class Rgba(NamedTuple):
    """An sRGB color: channels from 0 to 255, alpha from 0 to 1."""

    r: float
    g: float
    b: float
    a: float = 1.0


WHITE = Rgba(255.0, 255.0, 255.0)

_NUMBER = r"(\d+(?:\.\d+)?)"
_COMPUTED_RGB = re.compile(rf"rgba?\({_NUMBER}, {_NUMBER}, {_NUMBER}(?:, {_NUMBER})?\)", re.ASCII)
_FLARE = 0.05  # WCAG's allowance for ambient light
_BISECTION_STEP_COUNT = 14  # finer than one step of a hex channel


@lru_cache(maxsize=4096)
def parse_color(css: str) -> Rgba:
    """Parse an absolute CSS color, clipped to sRGB as in a browser. Raise ValueError if `css` is invalid."""
    # Fast path: nearly all computed colors have this form, and it avoids importing coloraide.
    if computed := _COMPUTED_RGB.fullmatch(css):
        r, g, b, a = map(float, computed.groups("1"))
        return Rgba(min(r, 255.0), min(g, 255.0), min(b, 255.0), min(a, 1.0))

    from coloraide import Color

    try:
        color = Color(css.strip()).convert("srgb").clip()
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{css[:60]!r} is not a CSS colour") from error
    r, g, b = (round(channel * 255.0, 6) for channel in color.coords(nans=False))
    return Rgba(r, g, b, color.alpha(nans=False))


def composite_over(top: Rgba, bottom: Rgba) -> Rgba:
    """Return `top` alpha-composited over `bottom`."""
    if top.a == 1 or bottom.a == 0:
        return top
    bottom_weight = bottom.a * (1 - top.a)
    alpha = top.a + bottom_weight
    r, g, b = (
        (top_channel * top.a + bottom_channel * bottom_weight) / alpha
        for top_channel, bottom_channel in zip(top[:3], bottom[:3], strict=True)
    )
    return Rgba(r, g, b, alpha)


def compute_luminance(color: Rgba) -> float:
    """Return the WCAG relative luminance of `color`, ignoring alpha."""
    return (
        0.2126 * _linearize_channel(color.r)
        + 0.7152 * _linearize_channel(color.g)
        + 0.0722 * _linearize_channel(color.b)
    )


@lru_cache(maxsize=4096)
def compute_contrast_ratio(a: Rgba, b: Rgba) -> float:
    """Return the WCAG contrast ratio (1 to 21), compositing `a` over `b` and `b` over white."""
    background = composite_over(b, WHITE)
    first, second = compute_luminance(composite_over(a, background)) + _FLARE, compute_luminance(background) + _FLARE
    return max(first / second, second / first)


def to_hex(color: Rgba) -> str:
    """Format `color` as `#rrggbb`, or as `#rrggbbaa` if it is translucent."""
    text = "#" + "".join(f"{round(channel):02x}" for channel in (*color[:3], color.a * 255))
    return text.removesuffix("ff")


def find_nearest_passing_color(foreground: Rgba, backgrounds: Sequence[Rgba], ratio: float) -> Rgba | None:
    """Return the color with the same OKLCH hue and the nearest lightness that meets `ratio` on all `backgrounds`.

    The result still passes after rounding to hex, and is opaque unless `foreground` already passes. Return None if no
    such color exists.
    """

    def meets_ratio(color: Rgba) -> bool:
        return all(compute_contrast_ratio(color, background) >= ratio for background in backgrounds)

    if meets_ratio(quantized := _quantize_color(foreground)):
        return quantized

    from coloraide import Color

    painted = composite_over(foreground, composite_over(backgrounds[0], WHITE))
    start = Color("srgb", [channel / 255 for channel in painted[:3]]).convert("oklch")

    def make_shade(lightness: float) -> Rgba:
        fitted = start.clone().set("l", lightness).convert("srgb").fit(method="raytrace", pspace="oklch")
        r, g, b = (channel * 255 for channel in fitted.coords(nans=False))
        return _quantize_color(Rgba(r, g, b))

    candidates = []
    for min_luminance, max_luminance in _get_passing_luminance_ranges(backgrounds, ratio):
        if compute_luminance(painted) < min_luminance:
            candidates.append(_bisect_lightness(make_shade, start["l"], 1.0, min_luminance, 2.0))
        else:
            candidates.append(_bisect_lightness(make_shade, start["l"], 0.0, -1.0, max_luminance))
    candidates.sort(key=lambda lightness: abs(lightness - start["l"]))
    return next(filter(meets_ratio, map(make_shade, candidates)), None)


def _linearize_channel(channel: float) -> float:
    normalized = channel / 255
    return normalized / 12.92 if normalized <= 0.04045 else float(((normalized + 0.055) / 1.055) ** 2.4)


def _quantize_color(color: Rgba) -> Rgba:
    r, g, b = (float(round(channel)) for channel in color[:3])
    return Rgba(r, g, b, round(color.a * 255) / 255)


def _get_passing_luminance_ranges(backgrounds: Iterable[Rgba], ratio: float) -> list[tuple[float, float]]:
    """Return the luminance ranges that meet `ratio` against all `backgrounds`."""
    ranges, min_luminance = [], 0.0
    for level in sorted({compute_luminance(composite_over(background, WHITE)) + _FLARE for background in backgrounds}):
        ranges.append((min_luminance, level / ratio - _FLARE))
        min_luminance = level * ratio - _FLARE
    ranges.append((min_luminance, 1.0))
    return [(low, high) for low, high in ranges if low <= high + 1e-9]


def _bisect_lightness(
    make_shade: Callable[[float], Rgba], near: float, far: float, min_luminance: float, max_luminance: float
) -> float:
    """Return the first lightness from `near` to `far` whose shade is between `min_luminance` and `max_luminance`."""
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (near + far) / 2
        if min_luminance <= compute_luminance(make_shade(middle)) <= max_luminance:
            far = middle
        else:
            near = middle
    return far
