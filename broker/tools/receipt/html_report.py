"""Render the receipt as one HTML page, with a screenshot of every context and its findings outlined."""

import asyncio
from typing import NamedTuple

from broker.core.plan import get_context, get_finding_context, list_covered_contexts
from broker.core.templates import render_template
from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import Result, UnknownReason, get_check_key
from broker.page.facts.geometry import Rect
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.screenshot import Screenshot, ScreenshotImage
from broker.project.state import ProjectState
from broker.session.session import Session
from broker.tools.receipt.document import ReceiptDocument

_JPEG_QUALITY = 70
_OUTLINE_PX = 3


class FindingOutline(NamedTuple):
    message: str
    percent_box: list[float] | None
    """Left, top, width and height, as percentages of the screenshot's size."""


class ContextFigure(NamedTuple):
    context: str
    size: str
    screenshot: ScreenshotImage | None
    screenshot_error: str
    outlines: list[FindingOutline]

    @property
    def numbers_by_box(self) -> dict[tuple[float, ...], list[int]]:
        """The 1-based numbers of the findings at each outlined box."""
        numbers: dict[tuple[float, ...], list[int]] = {}
        for number, outline in enumerate(self.outlines, 1):
            if outline.percent_box:
                numbers.setdefault(tuple(outline.percent_box), []).append(number)
        return numbers


async def render_receipt_html(
    receipt: ReceiptDocument, session: Session, project_state: ProjectState, verdict: Verdict
) -> str:
    results_by_context: dict[str, list[Result]] = {}
    for result in verdict.results:
        results_by_context.setdefault(get_check_key(result)[1], []).append(result)
    # Without current evidence, a screenshot would show a revision that was not evaluated.
    names = list_covered_contexts(project_state.require_plan()) if verdict.results else []
    figures = await asyncio.gather(
        *(_build_figure(session, project_state, name, results_by_context[name]) for name in names)
    )
    return render_template("broker.tools.receipt", "receipt.html.jinja", receipt=receipt, figures=figures)


async def _build_figure(
    session: Session, project_state: ProjectState, name: str, results: list[Result]
) -> ContextFigure:
    context = get_context(project_state.require_plan(), name)
    # One screenshot shows a crawl or a width range: the page and width of its first finding.
    state_context = context
    context = next(
        (get_finding_context(context, finding) for result in results for finding in result.get("findings", ())), context
    )
    screenshot, screenshot_error = None, ""
    try:
        async with session.open_scheduler(project_state, context) as scheduler:
            screenshot = await scheduler.run_task(_take_screenshot())
    except IndeterminateError as error:
        screenshot_error = error.message
    outlines = [
        FindingOutline(
            f"{result['check']}: {finding['why']}",
            _compute_percent_box(Rect(*finding["box"]), screenshot.box)
            if screenshot and "box" in finding and get_finding_context(state_context, finding) == context
            else None,
        )
        for result in results
        for finding in result.get("findings", ())
    ]
    return ContextFigure(
        name, f"{context.viewport['width']} × {context.viewport['height']}", screenshot, screenshot_error, outlines
    )


def _take_screenshot() -> FactTask[ScreenshotImage]:
    try:
        return (yield from Screenshot(whole=True, format="jpeg", quality=_JPEG_QUALITY))
    except IndeterminateError as error:
        if error.reason is not UnknownReason.TOO_LARGE:
            raise
        return (yield from Screenshot(format="jpeg", quality=_JPEG_QUALITY))


def _compute_percent_box(box: Rect, screenshot_box: Rect) -> list[float] | None:
    visible_box = box.inflate_by(_OUTLINE_PX, _OUTLINE_PX).intersect_rect(screenshot_box)
    if not (box.area and visible_box.area):
        return None
    lengths = (
        visible_box.left - screenshot_box.left,
        visible_box.top - screenshot_box.top,
        visible_box.width,
        visible_box.height,
    )
    return [
        round(100 * length / total, 2)
        for length, total in zip(lengths, (screenshot_box.width, screenshot_box.height) * 2, strict=True)
    ]
