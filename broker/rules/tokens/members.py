"""Rules for the four token categories. Each compares the values in use with the candidate tokens."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from broker.core.text import quote_page_text, truncate
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.paint import GRAPHIC_TAGS, has_fill
from broker.page.color import Rgba, parse_color, to_hex
from broker.page.css import CORNERS, SPACING_PROPERTIES, parse_px
from broker.page.facts.design import SpacingStyles
from broker.page.facts.page import Node, TextRun
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.heuristics import CandidateFinding, StyledElements
from broker.rules.thresholds import BASIS_PROPOSAL, NonNegativeNumber, ThresholdRule, UnitInterval, define_threshold
from broker.rules.tokens import defaults
from broker.rules.tokens.system import DesignSystem, TokenPath, load_design_system
from broker.rules.typefaces import get_primary_typeface

TokenValue = Rgba | float | str
_MAX_LISTED_CONSUMER_COUNT = 3
_BASIS_ROUNDING = "allows for rounding"


class ValueUsage(NamedTuple):
    node: Node
    property: str
    value: TokenValue
    runs: Sequence[TextRun] = ()


class TokenRule(ThresholdRule):
    file: TokenPath = None
    tolerance: NonNegativeNumber = define_threshold(
        0.1, "A length within this many px of a token is that token.", _BASIS_ROUNDING
    )

    @abstractmethod
    def collect_usages(self, elements: StyledElements) -> FactTask[Iterable[ValueUsage]]: ...

    @abstractmethod
    def get_candidate_tokens(self, system: DesignSystem, value: TokenValue) -> Sequence[tuple[str, TokenValue]]: ...

    def describe_requirement(self) -> str:
        return super().describe_requirement() + (f" ({self.file})" if self.file else "")

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        system = yield from load_design_system(self.file)
        usages_by_value: dict[TokenValue, list[ValueUsage]] = {}
        for usage in (yield from self.collect_usages(elements)):
            usages_by_value.setdefault(usage.value, []).append(usage)
        candidates, consumers = [], {}
        for value, usages in usages_by_value.items():
            if not (tokens := self.get_candidate_tokens(system, value)):
                source = self.file or "the page"
                raise IndeterminateError(
                    UnknownReason.NO_TOKENS,
                    f"{source} has no token for {usages[0].property}. Add one, or disable this rule",
                )
            name, nearest = min(tokens, key=lambda token: _compute_distance(value, token[1]))
            nodes = list(dict.fromkeys(usage.node for usage in usages))
            if _compute_distance(value, nearest) <= (0 if isinstance(value, str) else self.tolerance):
                selectors = [elements.page.build_selector(node) for node in nodes[:_MAX_LISTED_CONSUMER_COUNT]]
                consumers[f"{truncate(name)}: {_format_value(nearest)}"] = {"elements": len(nodes), "first": selectors}
                continue
            # A shorthand sets several sides, so all usages of a value share one cause, regardless of property.
            property_name = usages[0].property
            message = (
                f"{property_name} {_format_value(value)} is no token; nearest: "
                f"{quote_page_text(name)}, {_format_value(nearest)}"
            )
            measured = {
                "value": _format_value(value),
                "token": quote_page_text(name),
                "token_value": _format_value(nearest),
            }
            candidates += [
                CandidateFinding(usage.node, message, property_name, value, measured, usage.runs) for usage in usages
            ]
        elements.measured["consumers"] = consumers
        return candidates


class Colours(TokenRule):
    """Every colour of text, a background or a border is a token.

    A token may be used at any opacity. Gradients, shadows and pictures are not judged.
    """

    tolerance: NonNegativeNumber = define_threshold(
        1, "A colour within this much of 255 in each channel is that token.", _BASIS_ROUNDING
    )

    def collect_usages(self, elements: StyledElements) -> FactTask[Iterable[ValueUsage]]:
        yield from ()
        return (
            ValueUsage(node, name, parse_color(color)._replace(a=1), runs)
            for node, name, color, runs in _iter_painted_colors(elements)
            if parse_color(color).a and not defaults.is_default_color(elements.find_style_origin(node, name), color)
        )

    def get_candidate_tokens(self, system: DesignSystem, value: TokenValue) -> Sequence[tuple[str, TokenValue]]:
        return [(name, color) for name, color in system.colors if color.a]


class Gaps(TokenRule):
    """Every margin, padding and gap is a token, or a multiple of Tailwind's `--spacing`.

    `auto`, percentages and nudges of 1 px are allowed.
    """

    fraction: UnitInterval = define_threshold(
        0.5, "The smallest part of `--spacing` that may be used; 0 for none.", BASIS_PROPOSAL
    )

    def collect_usages(self, elements: StyledElements) -> FactTask[Iterable[ValueUsage]]:
        spacing = yield from SpacingStyles(SPACING_PROPERTIES)
        return (
            ValueUsage(node, name, px)
            for node in elements.nodes
            for name, value in spacing[node.index].items()
            if value not in ("0px", "normal")
            and (px := abs(parse_px(value))) > 1
            and not defaults.is_default_spacing(node, px, parse_px(elements.get_style(node)["font-size"]))
        )

    def get_candidate_tokens(self, system: DesignSystem, value: TokenValue) -> Sequence[tuple[str, TokenValue]]:
        assert isinstance(value, float)
        tokens = system.lengths["spacing"]
        steps = [step for name, step in tokens if name == "--spacing" and step and self.fraction]
        multiples = [(round(value / step / self.fraction) * self.fraction, step) for step in steps]
        return [*tokens, *((f"--spacing × {factor:g}", factor * step) for factor, step in multiples)]


class Type(TokenRule):
    """Every font size and typeface is a token.

    Typefaces are judged only if the system names one.
    """

    def collect_usages(self, elements: StyledElements) -> FactTask[Iterable[ValueUsage]]:
        system = yield from load_design_system(self.file)
        usages = []
        for run in elements.word_runs:
            if run.kind not in ("text", "value") or elements.is_within(run.node, frozenset({"svg"})):
                continue
            size, size_origin = run.font.size, elements.find_style_origin(run.node, "font-size")
            if not defaults.is_default_font_size(
                size_origin, size, parse_px(elements.get_style(size_origin.parent or size_origin)["font-size"])
            ):
                usages.append(ValueUsage(run.node, "font-size", float(size), [run]))
            typeface = get_primary_typeface(elements.get_style(run.node)["font-family"])
            if system.typefaces and not defaults.is_default_typeface(
                elements.find_style_origin(run.node, "font-family"), typeface
            ):
                usages.append(ValueUsage(run.node, "font-family", typeface, [run]))
        return usages

    def get_candidate_tokens(self, system: DesignSystem, value: TokenValue) -> Sequence[tuple[str, TokenValue]]:
        return system.typefaces if isinstance(value, str) else system.lengths["type"]


class Radii(TokenRule):
    """Every rounded corner is a token.

    Pills and circles are allowed.
    """

    def collect_usages(self, elements: StyledElements) -> FactTask[Iterable[ValueUsage]]:
        yield from ()
        return (
            ValueUsage(node, name, px)
            for node in elements.nodes
            for name in (f"border-{corner}-radius" for corner in CORNERS)
            if 0 < (px := parse_px(elements.get_style(node)[name])) < min(node.box.width, node.box.height) / 2
            and (has_fill(node.style) or elements.get_border_widths(node) or node.tag in GRAPHIC_TAGS or node.scrolling)
        )

    def get_candidate_tokens(self, system: DesignSystem, value: TokenValue) -> Sequence[tuple[str, TokenValue]]:
        return system.lengths["radius"]


def _iter_painted_colors(elements: StyledElements) -> Iterator[tuple[Node, str, str, Sequence[TextRun]]]:
    for run in elements.runs:
        if run.kind in ("text", "value") and run.font.fill != "unknown":
            yield run.node, "color", run.font.fill, [run]
    for node in elements.nodes:
        yield node, "background-color", node.style.background_color, ()
        for name in (f"border-{side}-color" for side in elements.get_border_widths(node)):
            color = elements.get_style(node)[name]
            # A border without its own color uses `currentcolor`.
            yield node, "color" if color == elements.get_style(node)["color"] else name, color, ()


def _compute_distance(a: TokenValue, b: TokenValue) -> float:
    if isinstance(a, Rgba) and isinstance(b, Rgba):
        return max(abs(x - y) for x, y in zip(a[:3], b[:3], strict=True))
    return abs(a - b) if isinstance(a, float) and isinstance(b, float) else float(a != b)


def _format_value(value: TokenValue) -> str:
    return (
        to_hex(value)
        if isinstance(value, Rgba)
        else quote_page_text(value)
        if isinstance(value, str)
        else f"{value:g}px"
    )
