from collections.abc import Iterator
from itertools import pairwise
from math import floor
from typing import Literal, NamedTuple

from pydantic import Field

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.contrast_bounds import compute_contrast_bounds
from broker.page.analysis.contrast_exemptions import (
    find_disabled_runs,
    find_icon_runs,
    find_runs_behind_modal,
    has_alphanumeric,
)
from broker.page.analysis.fades import find_fade_top
from broker.page.analysis.paint import TextColors, get_paint_index, get_rendered_font_size
from broker.page.analysis.visibility import MIN_VISIBLE_CONTRAST, find_hiding_style
from broker.page.color import Rgba, compute_contrast_ratio, parse_color, to_hex
from broker.page.facts.page import Page, Snapshot, TextRun
from broker.page.facts.pixels import LineSamples, PixelSample, TextPixels
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageWideRule, RuleResult

_REQUIRED_RATIOS = {"AA": (4.5, 3.0), "AAA": (7.0, 4.5)}
_LARGE_PX, _LARGE_BOLD_PX = 24, 18.66
_CHANNEL_TOLERANCE = 2
_MAX_BACKGROUND_COUNT = 6


class _ContrastViolation(NamedTuple):
    run: TextRun
    worst_colors: TextColors
    backgrounds: list[Rgba]
    is_flat: bool


class Contrast(PageWideRule):
    """Text that a person sees has enough contrast with what is painted behind it (WCAG 1.4.3, or 1.4.6 for AAA).

    Text that is unreadable in part fails, and placeholders count. Disabled controls and their labels, symbols, icons,
    the page behind a modal, and the fade above a control such as "Show more" are left out.
    """

    level: Literal["AA", "AAA"] = Field("AA", description="AA needs 4.5:1, and large text 3:1. AAA: 7:1 and 4.5:1.")

    def describe_requirement(self) -> str:
        return f"text has WCAG {self.level} contrast{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        text_runs = (run for run in page.get_painted_runs() if has_alphanumeric(run.text))
        runs = [run for run in text_runs if run.node in area and not find_hiding_style(page, run)]
        paint, layers = get_paint_index(page), get_render_layers(page)
        # Canvas text cannot be repainted for pixel sampling, so it counts only where its colors are known.
        canvas_runs = (run for node in page.nodes for run in node.drawn_runs if run.canvas_paint and node in area)
        runs += [
            run
            for run in canvas_runs
            if has_alphanumeric(run.text)
            and not find_hiding_style(page, run)
            and paint.get_text_colors(run)
            and not layers.find_concealing_style(run.node)
        ]
        candidates: dict[TextRun, TextColors | None] = {}
        for run in runs:
            colors = None if layers.find_concealing_style(run.node) else paint.get_text_colors(run)
            if colors is None or (
                compute_contrast_ratio(*colors) < self._get_required_ratio(page, run) and _are_colors_different(*colors)
            ):
                candidates[run] = colors
        for find_exempt_runs in (find_disabled_runs, find_icon_runs, find_runs_behind_modal):
            for run in (yield from find_exempt_runs(page, list(candidates))) if candidates else ():
                del candidates[run]
        violations = [
            _ContrastViolation(run, flat_colors, [flat_colors.background], True)
            for run, flat_colors in candidates.items()
            if flat_colors
        ]
        unresolved_runs = [run for run, colors in candidates.items() if colors is None]
        lower_bounds = yield from compute_contrast_bounds(page, unresolved_runs)
        unresolved_runs = [run for run in unresolved_runs if lower_bounds[run] < self._get_required_ratio(page, run)]
        violations += yield from self._find_pixel_violations(page, unresolved_runs)
        violations.sort(
            key=lambda violation: (
                compute_contrast_ratio(*violation.worst_colors) / self._get_required_ratio(page, violation.run),
                violation.run.index,
            )
        )
        findings = [self._build_finding(page, violation) for violation in violations if not _is_watermark(violation)]
        return RuleResult(findings, len(runs), area.get_unexamined_error(), {"by_pixels": len(unresolved_runs)})

    def _get_required_ratio(self, page: Page, run: TextRun) -> float:
        is_large = get_rendered_font_size(page, run) >= (_LARGE_BOLD_PX if run.font.weight >= 700 else _LARGE_PX)
        return _REQUIRED_RATIOS[self.level][is_large]

    def _find_pixel_violations(self, page: Page, runs: list[TextRun]) -> FactTask[list[_ContrastViolation]]:
        if not runs:
            return []
        text_pixels = yield from TextPixels(
            tuple(run.index for run in runs), solid=True, enough=_REQUIRED_RATIOS[self.level][0]
        )
        violations = []
        for run, lines in zip(runs, text_pixels, strict=True):
            violation = self._find_sample_violation(page, run, lines)
            if violation and (fade_top := (yield from find_fade_top(page, run))) is not None:
                colors = get_paint_index(page).get_unobscured_colors(run)
                if colors is None or compute_contrast_ratio(*colors) >= self._get_required_ratio(page, run):
                    unfaded_lines = [
                        line for line, box in zip(lines, run.lines, strict=False) if box.bottom <= fade_top
                    ]
                    violation = self._find_sample_violation(page, run, unfaded_lines)
            if violation:
                violations.append(violation)
        return violations

    def _find_sample_violation(self, page: Page, run: TextRun, lines: list[LineSamples]) -> _ContrastViolation | None:
        glyph_colors = list(_iter_glyph_colors(run, lines))
        required_ratio = self._get_required_ratio(page, run)
        low_contrast_flags = [compute_contrast_ratio(*colors) < required_ratio for colors in glyph_colors]
        # A single low-contrast sample may be image noise or the edge of a glyph.
        if any(low_contrast_flags) and (
            any(map(all, pairwise(low_contrast_flags))) or sum(low_contrast_flags) * 2 >= len(low_contrast_flags)
        ):
            worst_colors = min(glyph_colors, key=lambda colors: compute_contrast_ratio(*colors))
            return _ContrastViolation(run, worst_colors, _sample_backgrounds(worst_colors, glyph_colors), False)
        return None

    def _build_finding(self, page: Page, violation: _ContrastViolation) -> Finding:
        run, worst_colors, backgrounds, is_flat = violation
        ratio, required_ratio = (
            floor(compute_contrast_ratio(*worst_colors) * 100) / 100,
            self._get_required_ratio(page, run),
        )
        foreground_hex, background_hex = map(to_hex, worst_colors)
        declared_color = None if run.font.fill == "unknown" or run.pseudo else parse_color(run.font.fill)
        measured = {
            "foreground": foreground_hex,
            "backgrounds": [to_hex(background) for background in backgrounds],
            "ratio": ratio,
            "needed": required_ratio,
            "flat": is_flat,
        }
        if run.pseudo or run.kind.startswith("::"):
            measured["pseudo"] = run.pseudo or run.kind
        message = (
            f"{quote_page_text(run.text.strip())} is {foreground_hex} on {background_hex}: "
            f"{ratio:g}:1, needs {required_ratio:g}:1"
        )
        return Finding(
            message,
            run.node,
            f"text colour {to_hex(declared_color) if declared_color and declared_color.a else foreground_hex}",
            measured,
        )


def _are_colors_different(a: Rgba, b: Rgba, tolerance: float = 0.5) -> bool:
    return any(abs(first - second) > tolerance for first, second in zip(a[:3], b[:3], strict=True))


def _iter_glyph_colors(run: TextRun, lines: list[LineSamples]) -> Iterator[TextColors]:
    """Yield the colors of each glyph-wide sample, or nothing if no part of `run` is visible.

    Spaces and occluded glyphs are skipped.
    """
    samples = [sample for line in lines for sample in line or ()]
    if not any(_has_text_pixels(sample) for sample in samples):
        return
    has_shadow = run.font.shadow != "none"
    for sample in samples:
        if _has_text_pixels(sample):
            # A text shadow also lies under the glyph, but only the part visible beside it affects contrast.
            background = sample.adjacent if has_shadow else sample.background
            yield max(
                TextColors(sample.solid, background),
                TextColors(sample.painted, background),
                key=lambda colors: compute_contrast_ratio(*colors),
            )
        elif sample.matches_background:
            yield TextColors(sample.background, sample.background)


def _has_text_pixels(sample: PixelSample) -> bool:
    return _are_colors_different(sample.painted, sample.background, _CHANNEL_TOLERANCE)


def _sample_backgrounds(worst_colors: TextColors, glyph_colors: list[TextColors]) -> list[Rgba]:
    """Return the worst background, followed by a few that span the range of contrast ratios."""
    sorted_backgrounds = sorted(
        {entry.background for entry in glyph_colors},
        key=lambda entry: (compute_contrast_ratio(worst_colors.text, entry), entry),
    )
    step = max(1, len(sorted_backgrounds) // (_MAX_BACKGROUND_COUNT - 2))
    return list(
        dict.fromkeys(
            [worst_colors.background, *sorted_backgrounds[::step][: _MAX_BACKGROUND_COUNT - 2], sorted_backgrounds[-1]]
        )
    )


def _is_watermark(violation: _ContrastViolation) -> bool:
    """Return whether the text is nearly invisible and marked `aria-hidden`."""
    is_faint = compute_contrast_ratio(*violation.worst_colors) < MIN_VISIBLE_CONTRAST
    return is_faint and any(
        node.attributes.get("aria-hidden") == "true" for node in violation.run.node.iter_ancestors()
    )
