from base64 import b64encode
from math import ceil, floor
from typing import Any

from broker.browser.page_load import PageLoad
from broker.core.redaction import get_redactor
from broker.core.verdict.results import UnknownReason
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.request import IndeterminateError
from broker.page.facts.screenshot import MAX_PIXEL_COUNT, MAX_SIDE_LENGTH, Screenshot


async def collect_screenshot(page_load: PageLoad, request: Screenshot) -> dict[str, Any]:
    if secrets := await _find_displayed_secrets(page_load):
        await page_load.tab.call_probe("conceal", secrets=secrets)
    try:
        return await _capture_screenshot(page_load, request)
    finally:
        if secrets:
            await page_load.tab.call_probe("conceal", secrets=[])


async def _find_displayed_secrets(page_load: PageLoad) -> list[str]:
    """Return the page's own spelling of each secret. A secret that the page lacks never enters the browser."""
    if not (redactor := get_redactor().strict):
        return []
    texts = await page_load.tab.call_probe("conceal", "readConcealableTexts")
    return sorted({text[start:end] for text in texts for start, end in redactor.find_spans(text)})


async def _capture_screenshot(page_load: PageLoad, request: Screenshot) -> dict[str, Any]:
    rects = await page_load.tab.call_probe("picture", node=request.node)
    viewport = Rect(*rects["viewport"])
    page = get_bounding_rect([Rect(*rects["page"]), viewport])
    box = page if request.whole else viewport
    if request.node is not None:
        box = Rect(*rects["box"]).inflate_by(request.margin, request.margin).intersect_rect(page)
    box = Rect(floor(box.left), floor(box.top), ceil(box.right), ceil(box.bottom))
    try:
        _check_size(box)
        # On a right-to-left page, the clip origin is the left edge of the overflow area.
        clip = {"x": box.left - page.left, "y": box.top, "width": box.width, "height": box.height, "scale": 1}
        quality = {"quality": request.quality} if request.format == "jpeg" else {}
        content = await page_load.tab.take_screenshot(
            format=request.format, clip=clip, captureBeyondViewport=not viewport.contains_rect(box, 0), **quality
        )
    finally:
        await page_load.tab.call_probe("scroll", "restoreScroll")
    return {"base64": b64encode(content).decode(), "box": list(box)}


def _check_size(box: Rect) -> None:
    if not box.area:
        raise IndeterminateError(
            UnknownReason.NOT_EXAMINED, "cannot take a screenshot: the element has zero area or is outside the page"
        )
    if box.area > MAX_PIXEL_COUNT or max(box.width, box.height) > MAX_SIDE_LENGTH:
        limit = f"{MAX_PIXEL_COUNT:,} pixels and {MAX_SIDE_LENGTH:,} px per side"
        raise IndeterminateError(
            UnknownReason.TOO_LARGE, f"a screenshot of {box.width:.0f}×{box.height:.0f} px exceeds the limit of {limit}"
        )
