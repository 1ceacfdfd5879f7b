import random
import subprocess
import sys

import pytest
from coloraide import Color
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.page.color import (
    WHITE,
    Rgba,
    composite_over,
    compute_contrast_ratio,
    find_nearest_passing_color,
    parse_color,
    to_hex,
)


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("rgb(1, 2, 255)", "#0102ff"),
        ("rgba(0, 0, 0, 0.5)", "#00000080"),
        ("rgb(300, 0, 0)", "#ff0000"),
        ("rgb(100% 0% 0% / 50%)", "#ff000080"),
        (" RebeccaPurple ", "#663399"),
        ("transparent", "#00000000"),
        ("hsl(120 100% 25%)", "#008000"),
        ("oklch(0.62796 0.25768 29.234)", "#ff0000"),
        ("oklch(1 0 none)", "#ffffff"),
        ("color(srgb 0.2 0.4 1e-7)", "#336600"),
        ("color(display-p3 1 0 0)", "#ff0000"),
    ],
)
def test_parse_color(css, expected):
    assert to_hex(parse_color(css)) == expected


@pytest.mark.parametrize("css", ["", "none", "#12", "rgb(1, 2)", "currentcolor", "var(--ink)", "lab(50 1e300 1e300) x"])
def test_parse_color_rejects_invalid_input(css):
    with pytest.raises(ValueError, match="is not a CSS colour"):
        parse_color(css)


def test_computed_colors_do_not_load_coloraide():
    script = (
        "import sys, broker.page.color as c; c.parse_color('rgba(1, 2, 3, 0.5)'); sys.exit('coloraide' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@settings(derandomize=True, deadline=None)
@given(*[st.tuples(*[st.integers(0, 255)] * 3)] * 2)
def test_parse_and_contrast_agree_with_coloraide(first, second):
    a, b = f"rgb{first}", f"rgb{second}"
    assert compute_contrast_ratio(parse_color(a), parse_color(b)) == pytest.approx(Color(a).contrast(b), rel=1e-3)


def test_compositing():
    overlay = Rgba(0, 0, 0, 0.5)
    assert composite_over(overlay, WHITE) == (127.5, 127.5, 127.5, 1)
    assert composite_over(overlay, Rgba(255, 255, 255, 0.5)) == (85, 85, 85, 0.75)
    assert composite_over(parse_color("transparent"), parse_color("transparent")).a == 0
    assert compute_contrast_ratio(overlay, WHITE) == pytest.approx(3.977, abs=1e-3)


@pytest.mark.parametrize(
    ("foreground", "backgrounds", "ratio", "expected"),
    [
        ("#999", ["white"], 4.5, "#767676"),
        ("#333", ["white"], 4.5, "#333333"),
        ("#333", [], 4.5, "#333333"),
        ("#333", ["black"], 4.5, "#757575"),
        ("#0006", ["white"], 4.5, "#767676"),
        ("#eee", ["white", "black"], 4.5, "#767676"),
        ("#111", ["white", "black"], 4.5, "#757575"),
        ("red", ["white"], 21, "#000000"),
        ("red", ["black"], 21, "#ffffff"),
        ("red", ["#777"], 7, None),
        ("red", ["white", "#777", "black"], 4.5, None),
    ],
)
def test_find_nearest_passing_color(foreground, backgrounds, ratio, expected):
    nearest = find_nearest_passing_color(
        parse_color(foreground), [parse_color(css_color) for css_color in backgrounds], ratio
    )
    assert (nearest and to_hex(nearest)) == expected


def test_nearest_passing_color_has_minimal_contrast_and_preserves_hue():
    rng = random.Random(1)
    for _ in range(60):
        foreground, background = (Rgba(*(rng.randrange(256) for _ in "rgb")) for _ in range(2))
        nearest = to_hex(find_nearest_passing_color(foreground, [background], 4.5))
        assert (
            4.5
            <= compute_contrast_ratio(parse_color(nearest), background)
            < max(4.7, compute_contrast_ratio(foreground, background) + 0.01)
        )
        before, after = (Color(css_color).convert("oklch") for css_color in (to_hex(foreground), nearest))
        if after["c"] > 0.05 and after["l"] > 0.2:
            assert abs((before["h"] - after["h"] + 180) % 360 - 180) < 4
