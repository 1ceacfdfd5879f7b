import re
from typing import Annotated

from pydantic import AfterValidator, Field

from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page import money
from broker.page.analysis.clipping import Cause, get_render_layers
from broker.page.analysis.paint import get_paint_index
from broker.page.analysis.visibility import describe_hidden_cause, get_glyph_samples
from broker.page.analysis.visible_text import (
    HIDDEN_CHARACTER_MARKER,
    RenderedText,
    get_runs_in_visual_order,
    read_visible_text,
)
from broker.page.facts.elements import GlyphBoxes, Styles
from broker.page.facts.page import Node, Page, Snapshot, TextRun
from broker.page.facts.pixels import TextPixels
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.amount_text import normalize_amount_text
from broker.rules.base import Finding, RuleResult, TargetedRule

_MIN_STRUCK_FRACTION = 0.6
_SMALL_PRINT_SIZE_RATIO = 1.25
_FORMER_PRICE_PREFIX = re.compile(
    r"\b(was|were|rrp|msrp|originally|previously|normally|usually|instead of|(reduced|down) from"
    r"|statt|uvp|au lieu de|antes)\W*$",
    re.IGNORECASE,
)
_SECONDARY_AMOUNT_PREFIX = re.compile(
    r"\b(save|saves|saved|savings?( of)?|discount( of)?|inc|incl|includes|including|inkl|dont"
    r"|(payments|instal?lments) of|(inc|incl|includes|including|inkl)\.? (gst|vat|tax|mwst)( of)?)\W*$",
    re.IGNORECASE,
)
_SECONDARY_AMOUNT_SUFFIX = re.compile(r"\s*(off|saved|saving|discount|gst|vat|tax)\b", re.IGNORECASE)


class Amount(TargetedRule):
    """The amount that a person reads as current in the target equals `equals`, in currency and value.

    A struck-out price is not current, raised cents count, and a cut-off amount fails. Beside a main price, a
    former one ("was"), a saving, an included tax and small print are passed over. Two equal candidates are unknown.
    A minus sign counts even if it is generated content or stands just before the target; a list's dash bullet is none.
    Digits of any script count, and so do compact forms in the page's `lang`, such as `1万5,000円` or `1,5 Mio. €`.
    """

    equals: Annotated[str, AfterValidator(lambda text: str(money.parse_money(text)))] = Field(
        description='Such as "AUD 29.00".'
    )
    symbol: str | None = Field(None, description="The symbol that must be painted. Default: any that can mean it.")

    def describe_requirement(self) -> str:
        return f"{self.target_description} reads {self.equals}" + (
            f", written with {self.symbol}" if self.symbol else ""
        )

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        targets = yield from self.locate_targets(page)
        findings, texts = [], []
        for target in targets:
            visible_text = yield from read_visible_text(page, get_runs_in_visual_order(target.visible_node))
            texts.append(quote_page_text(visible_text.text.replace(HIDDEN_CHARACTER_MARKER, "")))
            if finding := (yield from self._check_amount(page, target.visible_node, visible_text)):
                findings.append(finding)
        return RuleResult(findings, len(targets), measured={"expected": self.equals, "reads": texts})

    def _check_amount(self, page: Page, node: Node, raw_text: RenderedText) -> FactTask[Finding | None]:
        visible_text = yield from normalize_amount_text(page, raw_text)
        parsed_amounts = money.find_amounts(visible_text.text, get_language(node))
        amounts = [
            candidate
            for candidate in parsed_amounts
            if any(node.contains_node(run.node) for run in _get_amount_runs(visible_text, candidate))
        ]
        current_amounts, strikethroughs = [], []
        for amount in [amount for amount in amounts if amount.symbol] or amounts:
            if strikethrough := (yield from _find_strikethrough(page, visible_text, amount)):
                strikethroughs.append(strikethrough)
            else:
                current_amounts.append(amount)
        current_amounts = _select_main_amounts(visible_text, current_amounts)
        is_truncated = any(
            HIDDEN_CHARACTER_MARKER in visible_text.text[max(0, amount.start - 1) : amount.end + 2]
            for amount in current_amounts
        )
        if raw_text.hidden_causes and (is_truncated or not current_amounts):
            message = (
                f"the amount in {self.target} cannot be read: {describe_hidden_cause(page, raw_text.hidden_causes[0])}"
            )
            return Finding(message, node, raw_text.hidden_causes[0])
        if is_truncated:
            return Finding(f"the amount in {self.target} is cut off", node, Cause(node, "width"))
        if "\ufffd" in raw_text.text:
            raise IndeterminateError(
                UnknownReason.NOT_EXAMINED, f"{self.target} contains a CSS counter whose value cannot be read"
            )
        expected = money.parse_money(self.equals)
        amount_texts = [amount.text.replace(money.SUPERSCRIPT_MARKER, "^") for amount in current_amounts]
        match_flags = [amount.matches_money(expected, self.symbol) for amount in current_amounts]
        if current_amounts and all(match_flags):
            return None
        if any(match_flags) or any(amount.value is None for amount in current_amounts):
            raise IndeterminateError(
                UnknownReason.AMBIGUOUS_AMOUNT,
                f"{self.target} reads {', '.join(map(quote_page_text, amount_texts[:3]))}",
            )
        actual_text = quote_page_text(amount_texts[0]) if amount_texts else "no current amount"
        expected_text = self.equals + (f" with {self.symbol}" if self.symbol else "")
        cause = strikethroughs[-1] if strikethroughs and not current_amounts else None
        message = f"{self.target} reads {actual_text}, not {expected_text}" + (": it is struck out" if cause else "")
        return Finding(message, node, cause, {"amounts": amount_texts})


def get_language(node: Node) -> str:
    return next(
        (ancestor.attributes["lang"] for ancestor in node.iter_ancestors() if "lang" in ancestor.attributes), ""
    )


def _get_amount_runs(visible_text: RenderedText, amount: money.ParsedAmount) -> list[TextRun]:
    return visible_text.get_runs_between(amount.start, amount.end)


def _select_main_amounts(visible_text: RenderedText, amounts: list[money.ParsedAmount]) -> list[money.ParsedAmount]:
    """Return the `amounts` that are the main price: not a former price, saving, tax or small print."""

    def has_prefix(pattern: re.Pattern[str], amount: money.ParsedAmount) -> bool:
        return pattern.search(visible_text.text, max(0, amount.start - 40), amount.start) is not None

    def get_font_size(amount: money.ParsedAmount) -> float:
        return max(run.font.size for run in _get_amount_runs(visible_text, amount))

    current_amounts = [amount for amount in amounts if not has_prefix(_FORMER_PRICE_PREFIX, amount)]
    main_amounts = [
        candidate
        for candidate in current_amounts
        if not (
            has_prefix(_SECONDARY_AMOUNT_PREFIX, candidate)
            or _SECONDARY_AMOUNT_SUFFIX.match(visible_text.text, candidate.end)
        )
    ]
    main_amounts = main_amounts or current_amounts
    max_font_size = max(map(get_font_size, main_amounts), default=0)
    return [amount for amount in main_amounts if get_font_size(amount) * _SMALL_PRINT_SIZE_RATIO > max_font_size]


def _find_strikethrough(page: Page, visible_text: RenderedText, amount: money.ParsedAmount) -> FactTask[Cause | None]:
    """Return the cause of a strikethrough on `amount`, or None if it has none."""
    digit_index = next(index for index in range(amount.start, amount.end) if visible_text.text[index].isnumeric())
    (run,) = visible_text.get_runs_between(digit_index, digit_index + 1)
    ancestors = list(run.node.iter_ancestors())
    styles = yield from Styles(
        ("text-decoration-line", "text-decoration-color"), tuple(ancestor.index for ancestor in ancestors)
    )
    for node, style in zip(ancestors, styles, strict=True):
        if "line-through" in style["text-decoration-line"] and style["text-decoration-color"] != "rgba(0, 0, 0, 0)":
            return Cause(node, "text-decoration-line")
        # Text decorations do not propagate into atomic inline or out-of-flow elements.
        if node.style.display.startswith("inline-") or node.style.position in ("absolute", "fixed"):
            break
    if run.kind != "text" or (
        get_paint_index(page).get_text_colors(run) and not get_render_layers(page)[run.node].altered_by
    ):
        return None
    (text_pixels,) = yield from TextPixels((run.index,))
    (glyphs,) = yield from GlyphBoxes((run.index,))
    start = visible_text.start_offsets[visible_text.runs.index(run)]
    printed_glyphs = [glyph for character, glyph in zip(run.text, glyphs, strict=True) if not character.isspace()]
    first, last = (_count_printed_characters(visible_text.text[start:end]) for end in (amount.start, amount.end))
    samples = [sample for glyph in printed_glyphs[first:last] for sample in get_glyph_samples(run, text_pixels, glyph)]
    is_crossed = samples and sum(sample.is_struck_through for sample in samples) >= len(samples) * _MIN_STRUCK_FRACTION
    return Cause(run.node, "decoration") if is_crossed else None


def _count_printed_characters(text: str) -> int:
    return len("".join(text.replace(money.SUPERSCRIPT_MARKER, "").split()))
