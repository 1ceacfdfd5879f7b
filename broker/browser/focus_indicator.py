"""Detect whether the focused control has a visible focus indicator."""

from typing import Any

from broker.browser.chromium.tab import Tab
from broker.page.color import composite_over, compute_contrast_ratio, parse_color

MIN_CHANNEL_DIFFERENCE = 12
"""Per color channel, on a scale of 0 to 255."""
MIN_CHANGED_PIXEL_COUNT = 6
_MIN_OUTLINE_CONTRAST = 1.5
_SCRIPT_MS = 300


async def has_focus_indicator(tab: Tab, focus_state: dict[str, Any], has_live_content: bool) -> bool:
    """Compare screenshots with and without focus at the same scroll position and, if possible, page time.

    `has_live_content` means that some content, such as a video, changes while page time is paused.
    """
    if focus_state["ring"] and _has_outline_contrast(**focus_state["ring"]):
        return True
    if await _has_visible_focus_change(tab, silent=True, repeat=has_live_content):
        return True
    return focus_state["scripted"] and await _has_visible_focus_change(tab, silent=False, repeat=True)


def _has_outline_contrast(colour: str, behind: list[str], dark: bool) -> bool:
    background = parse_color("rgba(0, 0, 0, 0)")
    for layer in behind:
        background = composite_over(background, parse_color(layer))
    if dark and background.a < 1:
        return False
    background = composite_over(background, parse_color("rgb(255, 255, 255)"))
    return compute_contrast_ratio(composite_over(parse_color(colour), background), background) >= _MIN_OUTLINE_CONTRAST


async def _has_visible_focus_change(tab: Tab, silent: bool, repeat: bool) -> bool:
    async def capture_with_focus(on: bool) -> bytes:
        await tab.call_probe("focus", "focusSet", on=on, silent=silent, ms=_SCRIPT_MS)
        return await tab.take_screenshot()

    focused, blurred = [await tab.take_screenshot()], [await capture_with_focus(on=False)]
    if repeat and focused != blurred:
        # Use an irregular order so that blinking content cannot synchronize with the focus changes.
        blurred.append(await capture_with_focus(on=False))
        focused.append(await capture_with_focus(on=True))
        if not silent:
            focused.append(await capture_with_focus(on=True))
    else:
        await tab.call_probe("focus", "focusSet", on=True, silent=silent, ms=_SCRIPT_MS)
    return focused[0] != blurred[0] and _count_changed_pixels(focused, blurred) >= MIN_CHANGED_PIXEL_COUNT


def _count_changed_pixels(focused: list[bytes], blurred: list[bytes]) -> int:
    """Count the pixels that differ between `focused` and `blurred` but are stable within each list."""
    import numpy as np

    from broker.browser.pixels import decode_png

    focused_image, blurred_image = decode_png(focused[0]), decode_png(blurred[0])
    rows = np.flatnonzero((focused_image != blurred_image).reshape(len(focused_image), -1).any(axis=1))

    def compute_difference(a: Any, b: Any) -> Any:
        return np.abs(a[rows].astype(np.int16) - b[rows]).max(axis=2)

    changed = compute_difference(focused_image, blurred_image) >= MIN_CHANNEL_DIFFERENCE
    for image, screenshots in ((focused_image, focused), (blurred_image, blurred)):
        for repeated_screenshot in set(screenshots) - {screenshots[0]}:
            changed &= compute_difference(image, decode_png(repeated_screenshot)) < MIN_CHANNEL_DIFFERENCE / 2
    return int(changed.sum())
