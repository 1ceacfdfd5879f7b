"""Normalizes rendered text for the `money` parser by encoding raised cents and minus signs."""

import re

from broker.page.analysis.visible_text import RenderedText, is_same_line, read_visible_text
from broker.page.css import parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.page import Page, TextRun
from broker.page.facts.request import FactTask
from broker.page.money import DASHES, MINUS, SUPERSCRIPT_MARKER
from broker.rules.dash_bullets import is_dash_bullet

_BULLET = "•"
_CENTS_SIZE_RATIO = 0.9
_DASH_EM, _SPACE_EM = 0.6, 0.25
_SPACING_PROPERTIES = ("display", "position", "width", "margin-right", "padding-right")
_SIGN_BOUNDARY_TAGS = ("button", "a", "td", "th")


def normalize_amount_text(page: Page, visible_text: RenderedText) -> FactTask[RenderedText]:
    """Return `visible_text` with raised cents and minus signs encoded.

    If a dash is at or just before its start, the adjacent runs are included, because the dash may be a minus sign.
    """
    segments = _split_into_segments(visible_text)
    if segments:
        segments = yield from _add_adjacent_segments(page, segments)
    normalized_segments: list[tuple[TextRun, str]] = []
    after_digits = False
    for run, painted_text in segments:
        text = re.sub(" +", " ", painted_text)
        if after_digits and text.strip()[:1].isdigit() and _is_raised_cents(normalized_segments[-1][0], run):
            text = SUPERSCRIPT_MARKER + text.lstrip()
        elif run.kind == "::before" and text in DASHES:
            text = yield from _normalize_generated_dash(page, run, text)
        elif _starts_with_detached_dash(page, run, text) and is_dash_bullet(page, run):
            text = text.replace(text.lstrip()[0], _BULLET, 1)
        normalized_segments.append((run, text))
        if last_character := text.rstrip(" .,")[-1:]:
            after_digits = last_character.isdigit()
    return RenderedText(normalized_segments)


def _starts_with_detached_dash(page: Page, run: TextRun, text: str) -> bool:
    dash, remainder = text.lstrip()[:1], text.lstrip()[1:]
    if dash not in DASHES:
        return False
    if remainder or run.kind != "text":
        return remainder[:1].isspace() or run.kind == "::marker"
    next_runs = page.runs[run.index + 1 : run.index + 2]
    return any(RenderedText([(run, ""), (next_run, "")]).text or next_run.text[0].isspace() for next_run in next_runs)


def _split_into_segments(visible_text: RenderedText) -> list[tuple[TextRun, str]]:
    starts = zip(visible_text.runs, visible_text.start_offsets, strict=True)
    return [(run, visible_text.text[start : start + len(run.text)]) for run, start in starts]


def _add_adjacent_segments(page: Page, segments: list[tuple[TextRun, str]]) -> FactTask[list[tuple[TextRun, str]]]:
    first_run, last_index = segments[0][0], max(run.index for run, _ in segments)
    first_index = min(run.index for run, _ in segments)
    before, after = page.runs[max(0, first_index - 2) : first_index], page.runs[last_index + 1 : last_index + 2]
    if not (first_run.text.lstrip()[:1] in DASHES or (before and _may_be_minus_sign(before[-1], first_run))):
        return segments
    # Text in another table cell is not on the amount's line, however narrow the gap is.
    if cell := next((node for node in first_run.node.iter_ancestors() if node.tag in ("td", "th")), None):
        before, after = ([run for run in runs if cell.contains_node(run.node)] for runs in (before, after))
    return [
        *_split_into_segments((yield from read_visible_text(page, before))),
        *segments,
        *_split_into_segments((yield from read_visible_text(page, after))),
    ]


def _may_be_minus_sign(run: TextRun, amount_run: TextRun) -> bool:
    """Return whether `run` may be the minus sign of `amount_run`.

    The minus on a stepper button and the dash in an empty table cell are not signs.
    """
    if run.text.rstrip()[-1:] not in DASHES:
        return False
    if run.kind == "::before" and run.node.contains_node(amount_run.node):
        return True
    is_separate = any(
        node.tag in _SIGN_BOUNDARY_TAGS and not node.contains_node(amount_run.node)
        for node in run.node.iter_ancestors()
    )
    return not is_separate and RenderedText([(run, ""), (amount_run, "")]).text != "\n"


def _normalize_generated_dash(page: Page, run: TextRun, dash: str) -> FactTask[str]:
    """Return `MINUS` if a `::before` dash is a minus sign, or else the dash as a bullet or separator.

    Generated content has no known position, so the computed styles decide.
    """
    (style,) = yield from Styles(_SPACING_PROPERTIES, (run.node.index,), "::before")
    if style["position"] in ("absolute", "fixed") or not style["display"].startswith("inline"):
        return _BULLET if is_dash_bullet(page, run) else dash
    gap_px = max(0, parse_px(style["width"]) - run.font.size * _DASH_EM)
    gap_px += parse_px(style["margin-right"]) + parse_px(style["padding-right"])
    if gap_px <= run.font.size * _SPACE_EM:
        return MINUS
    return f"{_BULLET if is_dash_bullet(page, run) else dash} "


def _is_raised_cents(integer_run: TextRun, cents_run: TextRun) -> bool:
    before, after = integer_run.lines[-1], cents_run.lines[0]
    is_raised = before.bottom - after.bottom > before.height / 5
    return is_same_line(before, after) and (
        is_raised or cents_run.font.size < integer_run.font.size * _CENTS_SIZE_RATIO
    )
