"""Rules that detect generic animations."""

import re
from collections.abc import Iterator

from broker.page.css import parse_px
from broker.page.facts.design import InfiniteAnimation, InfiniteAnimations
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.rules.heuristics import CandidateFinding, StyledElements
from broker.rules.thresholds import BASIS_IMPECCABLE, NonNegativeNumber, StyleOnlyRule, ThresholdRule, define_threshold

_EASING_FUNCTION = re.compile(r"(cubic-bezier|linear)\(([^)]*)\)")


class Bounce(StyleOnlyRule):
    """No transition or animation has an easing curve that overshoots by more than `overshoot`."""

    overshoot: NonNegativeNumber = define_threshold(
        0.1, "How far the curve's y may leave the range 0 to 1.", BASIS_IMPECCABLE
    )

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for node in elements.nodes:
            style = elements.get_style(node)
            in_use = {
                "transition": style["transition-duration"] != "0s",
                "animation": style["animation-name"] != "none",
            }
            for name in (f"{kind}-timing-function" for kind, used in in_use.items() if used):
                if any(abs(y - 0.5) > 0.5 + self.overshoot + 1e-9 for y in _iter_easing_outputs(style[name])):
                    yield CandidateFinding(node, "the easing bounces", name, style[name])


class PulseDot(ThresholdRule):
    """No dot of up to `size` px pulses for ever.

    Spinners and the dots of something marked as busy may.
    """

    size: NonNegativeNumber = define_threshold(16, "The largest dot, in px.", BASIS_IMPECCABLE)

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        dots = [
            elements.page.nodes[animation.node]
            for animation in (yield from InfiniteAnimations())
            if self._is_dot(animation) and _is_pulsing(animation)
        ]
        return [
            CandidateFinding(
                node, "a dot pulses for ever", "animation-name", elements.get_style(node)["animation-name"]
            )
            for node in dots
            if node in elements.node_set and not any(map(_is_busy, node.iter_ancestors()))
        ]

    def _is_dot(self, animation: InfiniteAnimation) -> bool:
        width, height = parse_px(animation.width), parse_px(animation.height)
        percent = re.fullmatch(r"([\d.]+)%", animation.radius)
        radius = float(percent[1]) / 100 * width if percent else parse_px(animation.radius)
        return 0 < width <= self.size and abs(width - height) <= 1 and radius >= width * 0.4


def _iter_easing_outputs(easing: str) -> Iterator[float]:
    for kind, arguments in _EASING_FUNCTION.findall(easing):
        numbers = [float(point.split()[0]) for point in arguments.split(",")]
        yield from numbers[1::2] if kind == "cubic-bezier" else numbers


def _is_pulsing(animation: InfiniteAnimation) -> bool:
    transforms = " ".join(animation.keyframes.get("transform", ()))
    scales_or_fades = "scale" in transforms or any(
        name in animation.keyframes for name in ("opacity", "scale", "boxShadow")
    )
    return scales_or_fades and "rotate" not in transforms


def _is_busy(node: Node) -> bool:
    return node.attributes.get("aria-busy") == "true" or node.attributes.get("role") == "progressbar"
