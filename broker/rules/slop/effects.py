"""Rules that detect generic color and lighting effects."""

import re
from collections.abc import Iterator

from broker.page.analysis.paint import FIELD_TAGS
from broker.page.color import Rgba, compute_luminance, parse_color, to_hex
from broker.page.css import extract_colors, get_hue, parse_outer_shadows
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.rules.heuristics import HEADING_KINDS, OVERLAY_KINDS, CandidateFinding, StyledElements, get_role_or_tag
from broker.rules.thresholds import (
    BASIS_IMPECCABLE,
    NonNegativeNumber,
    StyleOnlyRule,
    ThresholdRule,
    UnitInterval,
    define_threshold,
)


class GradientText(StyleOnlyRule):
    """No text is filled with a gradient."""

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for node in elements.nodes:
            if "text" in node.style.background_clip and len(set(_get_gradient_stops(elements, node))) > 1:
                runs = [
                    run
                    for run in elements.page.get_subtree_runs(node)
                    if run.font.fill == "unknown" or parse_color(run.font.fill).a < 1
                ]
                if runs:
                    yield CandidateFinding(
                        node, "text is filled with a gradient", "background-image", node.style, runs=runs
                    )


class PurplePalette(StyleOnlyRule):
    """No heading or gradient has a hue from `hue_from` to `hue_to` degrees."""

    hue_from: NonNegativeNumber = define_threshold(260, "The first HSL hue that is purple.", BASIS_IMPECCABLE)
    hue_to: NonNegativeNumber = define_threshold(310, "The last.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for run in elements.word_runs:
            if (
                elements.is_within(run.node, HEADING_KINDS)
                and run.font.fill != "unknown"
                and self._is_purple(parse_color(run.font.fill))
            ):
                message = f"a heading is purple ({to_hex(parse_color(run.font.fill))})"
                yield CandidateFinding(run.node, message, "color", run.font.fill, runs=[run])
        for node in elements.nodes:
            if purple := next(filter(self._is_purple, _get_gradient_stops(elements, node)), None):
                yield CandidateFinding(
                    node, f"a gradient has purple in it ({to_hex(purple)})", "background-image", purple
                )

    def _is_purple(self, color: Rgba) -> bool:
        return (angle := get_hue(color)) is not None and self.hue_from <= angle <= self.hue_to


class Glass(StyleOnlyRule):
    """Nothing but a dialog or its backdrop blurs what is behind it."""

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        has_dialog = any(get_role_or_tag(node) in ("dialog", "alertdialog") for node in elements.nodes)
        for node in elements.nodes:
            blur = re.search(r"blur\((?!0px)", node.style.backdrop_filter)
            if not blur or elements.is_within(node, OVERLAY_KINDS) or parse_color(node.style.background_color).a == 1:
                continue
            if not (has_dialog and node.box.contains_rect(elements.page.viewport)):
                yield CandidateFinding(
                    node, "frosted glass outside a dialog", "backdrop-filter", node.style.backdrop_filter
                )


class Glow(StyleOnlyRule):
    """Nothing has a coloured shadow, blurred by over `blur` px, that is unshifted or on a dark ground.

    A field's focus ring is allowed.
    """

    blur: NonNegativeNumber = define_threshold(4, "A shadow blurred by more px than this can glow.", BASIS_IMPECCABLE)
    dark: UnitInterval = define_threshold(0.1, "A ground is dark under this luminance.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        shadow_declarations = [
            (element, "box-shadow", element.style.box_shadow, element.parent)
            for element in elements.nodes
            if element.tag not in FIELD_TAGS
        ]
        shadow_declarations += [
            (element, "filter", element.style.filter, element.parent)
            for element in elements.nodes
            if element.style.filter != "none"
        ]
        shadow_declarations += [(run.node, "text-shadow", run.font.shadow, run.node) for run in elements.runs]
        for node, property_name, value, background_node in shadow_declarations:
            for shadow in parse_outer_shadows(value):
                is_colored_blur = shadow.blur > self.blur and get_hue(shadow.color) is not None
                if is_colored_blur and (
                    shadow.x == shadow.y == 0 or self._has_dark_background(elements, background_node)
                ):
                    yield CandidateFinding(
                        node, f"a {to_hex(shadow.color)} glow of {shadow.blur:g} px", property_name, value
                    )
                    break

    def _has_dark_background(self, elements: StyledElements, background_node: Node | None) -> bool:
        for node in background_node.iter_ancestors() if background_node else ():
            fills = [
                fill
                for fill in _get_gradient_stops(elements, node) or [parse_color(node.style.background_color)]
                if fill.a > 0.5
            ]
            if fills:
                return max(map(compute_luminance, fills)) < self.dark
        return elements.page.scheme == "dark"


class Spotlight(ThresholdRule):
    """No coloured radial gradient of `width` by `height` px or more fades to clear."""

    width: NonNegativeNumber = define_threshold(240, "The least width, in px.", BASIS_IMPECCABLE)
    height: NonNegativeNumber = define_threshold(160, "The least height, in px.", BASIS_IMPECCABLE)

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        backgrounds = [(node, node.box, elements.get_style(node)["background-image"]) for node in elements.nodes]
        decorated_nodes = [node for node in elements.nodes if "decor" in node.extra]
        for pseudo in ("::before", "::after") if decorated_nodes else ():
            styles = yield from Styles(("background-image",), tuple(node.index for node in decorated_nodes), pseudo)
            for node, style in zip(decorated_nodes, styles, strict=True):
                box = max((Rect(*decor[:4]) for decor in node.extra["decor"]), key=lambda rect: rect.area)
                backgrounds.append((node, box, style["background-image"]))
        return [
            CandidateFinding(node, "a coloured spotlight fades to clear", "background-image", image)
            for node, box, image in backgrounds
            if "radial" in image and box.width >= self.width and box.height >= self.height and _is_spotlight(image)
        ]


def _is_spotlight(image: str) -> bool:
    for layer in re.findall(r"(?<!repeating-)radial-gradient\((?:[^()]|\([^()]*\))*\)", image):
        stops = extract_colors(layer)
        is_dot = re.search(r"\) [0-4](\.\d+)?px\)$", layer)  # One dot of a tiled pattern.
        if stops and stops[-1].a < 0.05 and any(get_hue(stop) is not None for stop in stops) and not is_dot:
            return True
    return False


def _get_gradient_stops(elements: StyledElements, node: Node) -> tuple[Rgba, ...]:
    return extract_colors(elements.get_style(node)["background-image"])
