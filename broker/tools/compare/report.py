"""Render a comparison as one HTML file with before, after and diff images."""

from typing import Any

import numpy as np
from PIL import Image

from broker.core import templates
from broker.page.diff.comparison import ComparisonVerdict, DesignComparison
from broker.page.diff.element_changes import get_painted_box
from broker.page.diff.pixels import decode_screenshot, encode_screenshot
from broker.page.diff.snapshot import DesignElement, DesignSnapshot
from broker.page.diff.summary import summarize_changes

_MAX_LINE_COUNT = 60
_DIFF_COLOR = (225, 29, 72)


def render_comparison_report(
    verdict: ComparisonVerdict,
    against: str,
    revision: str,
    comparisons: dict[str, DesignComparison],
    load_errors: dict[str, str],
) -> bytes:
    sections = [_build_section(name, comparison) for name, comparison in comparisons.items()]
    sections += [
        {"name": name, "verdict": "LAYOUT_BROKEN", "caveat": message, "lines": []}
        for name, message in load_errors.items()
    ]
    sections.sort(key=lambda section: section["verdict"] == "MATCH")
    values = {"verdict": verdict, "against": against, "revision": revision, "sections": sections}
    return templates.render_template("broker.tools.compare", "report.html.jinja", **values).encode()


def _build_section(name: str, comparison: DesignComparison) -> dict[str, Any]:
    matching, lines = comparison.matching, summarize_changes(comparison)
    listed_lines = lines[:_MAX_LINE_COUNT]

    def build_figure(
        title: str, design_snapshot: DesignSnapshot, screenshot: str | None, elements: list[DesignElement | None]
    ) -> dict[str, Any]:
        height, width = decode_screenshot(design_snapshot).shape[:2] if screenshot else (0, 0)
        markers = [
            (
                number,
                get_painted_box(matching, element).translate_by(-design_snapshot.origin[0], -design_snapshot.origin[1]),
                line.change.expected,
            )
            for number, (line, element) in enumerate(zip(listed_lines, elements, strict=False), 1)
            if element and element.parent is not None and line.change.kind != "resized"
        ]
        return {"title": title, "picture": screenshot, "width": width, "height": height, "pins": markers}

    before, after = matching.before, matching.after
    figures = [
        build_figure("Before", before, before.picture, [line.change.before for line in listed_lines]),
        build_figure("After", after, after.picture, [line.change.after for line in listed_lines]),
        build_figure("Difference", after, _render_diff_image(comparison), []),
    ]
    return {
        "name": name,
        "verdict": comparison.verdict,
        "caveat": comparison.caveat,
        "lines": listed_lines,
        "more": len(lines) - len(listed_lines),
        "figures": figures if lines else [],
    }


def _render_diff_image(comparison: DesignComparison) -> str | None:
    if comparison.diff_mask is None:
        return None
    current_pixels = decode_screenshot(comparison.matching.after)
    faded_image = Image.fromarray(current_pixels).convert("L").point(lambda luminance: 255 - (255 - luminance) // 4)
    diff_image = np.array(faded_image.convert("RGB"))
    diff_mask = comparison.diff_mask[: current_pixels.shape[0], : current_pixels.shape[1]]
    diff_image[: diff_mask.shape[0], : diff_mask.shape[1]][diff_mask] = _DIFF_COLOR
    return encode_screenshot(Image.fromarray(diff_image))
