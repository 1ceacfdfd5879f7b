"""Rules that detect generic card designs."""

from collections.abc import Iterator
from itertools import pairwise

from broker.page.analysis.paint import GRAPHIC_TAGS, has_fill
from broker.page.color import parse_color
from broker.page.css import get_hue, parse_outer_shadows, parse_px
from broker.page.facts.page import Node
from broker.rules.heuristics import (
    CODE_KINDS,
    CONTROL_KINDS,
    HEADING_KINDS,
    OVERLAY_KINDS,
    CandidateFinding,
    StyledElements,
    get_role_or_tag,
)
from broker.rules.thresholds import (
    BASIS_IMPECCABLE,
    BASIS_PROPOSAL,
    NonNegativeNumber,
    PositiveCount,
    StyleOnlyRule,
    define_threshold,
)

_NON_CARD_KINDS = (
    (CONTROL_KINDS - {"a"}) | CODE_KINDS | OVERLAY_KINDS | {"table", "label", "blockquote", "alert", "status", "note"}
)
_MIN_CARD_SIZE_PX = (100, 48)
_MAX_ICON_SIZE_PX = 128


class SideStripe(StyleOnlyRule):
    """No card has one coloured side of `width` px or more (`rounded_width` px if it is rounded).

    Quotations, alerts, tabs and navigation may.
    """

    width: NonNegativeNumber = define_threshold(3, "The least width of a stripe, in px.", BASIS_IMPECCABLE)
    rounded_width: NonNegativeNumber = define_threshold(2, "The same on a rounded card.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for node in elements.nodes:
            if not (borders := elements.get_border_widths(node)) or elements.is_within(
                node, frozenset({"nav", "navigation"})
            ):
                continue
            is_rounded = _is_rounded(elements, node)
            wide_sides = [
                side for side, px in borders.items() if px >= (self.rounded_width if is_rounded else self.width)
            ]
            is_boxed = (
                is_rounded or len(borders) == 4 or has_fill(node.style) or parse_outer_shadows(node.style.box_shadow)
            )
            if (
                len(wide_sides) == 1
                and is_boxed
                and (is_rounded or wide_sides[0] in ("left", "right"))
                and _is_panel(elements, node)
            ):
                side = wide_sides[0]
                if get_hue(parse_color(elements.get_style(node)[f"border-{side}-color"])) is not None:
                    message = f"a card has a {borders[side]:g} px coloured stripe at its {side}"
                    yield CandidateFinding(node, message, f"border-{side}-width", borders[side])


class GhostCard(StyleOnlyRule):
    """No card has both a border of up to `border` px and a shadow blurred by `blur` px or more.

    Menus and dialogs may.
    """

    border: NonNegativeNumber = define_threshold(1.5, "The widest hairline, in px.", BASIS_IMPECCABLE)
    blur: NonNegativeNumber = define_threshold(16, "The least blur, in px.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for node in elements.nodes:
            if any(shadow.blur >= self.blur for shadow in parse_outer_shadows(node.style.box_shadow)):
                borders = elements.get_border_widths(node)
                if len(borders) == 4 and max(borders.values()) <= self.border and _is_in_flow_panel(elements, node):
                    yield CandidateFinding(
                        node, "a card has a hairline and a wide shadow", "box-shadow", node.style.box_shadow
                    )


class NestedCards(StyleOnlyRule):
    """No card, which is a rounded panel with a border or a shadow, lies inside another."""

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        cards = dict.fromkeys(node for node in elements.nodes if _is_card(elements, node))
        for card in cards:
            outer_card = next((node for node in card.iter_ancestors() if node is not card and node in cards), None)
            if outer_card and not card.box.contains_rect(outer_card.box, tolerance=4):
                yield CandidateFinding(
                    card, "a card lies inside another card", "border-radius", card.attributes.get("class")
                )


class IconTile(StyleOnlyRule):
    """No heading has a filled square of `smallest` to `largest` px with an icon in it above it."""

    smallest: NonNegativeNumber = define_threshold(32, "The smallest tile, in px.", BASIS_IMPECCABLE)
    largest: NonNegativeNumber = define_threshold(128, "The largest.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for parent in dict.fromkeys(
            node.parent for node in elements.nodes if get_role_or_tag(node) in HEADING_KINDS and node.parent
        ):
            for tile, heading in pairwise(elements.get_children(parent)):
                box = tile.box
                if get_role_or_tag(heading) not in HEADING_KINDS or box.bottom > heading.box.top + 1:
                    continue
                radius = elements.get_style(tile)["border-top-left-radius"]
                is_round = radius == "50%" or parse_px(radius) >= box.width / 2
                is_filled = has_fill(tile.style) and "url(" not in tile.style.background_image and tile.tag != "img"
                if (
                    self.smallest <= box.width <= self.largest
                    and is_filled
                    and not is_round
                    and _is_icon(elements, tile)
                ):
                    yield CandidateFinding(
                        tile, "an icon sits in a tile above a heading", "background-color", round(box.width)
                    )


class CardClones(StyleOnlyRule):
    """There are no `siblings` or more equal blocks of icon, heading and text side by side."""

    siblings: PositiveCount = define_threshold(3, "How many make a fault.", BASIS_PROPOSAL)
    within: NonNegativeNumber = define_threshold(2, "Sizes within this many px are equal.", BASIS_PROPOSAL)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        headings = (node for node in elements.nodes if get_role_or_tag(node) in HEADING_KINDS)
        containers = dict.fromkeys(block for heading in headings for block in list(heading.iter_ancestors())[1:5])
        blocks_by_parent: dict[Node | None, list[Node]] = {}
        for node in containers:
            if _is_feature_block(elements, node):
                blocks_by_parent.setdefault(node.parent, []).append(node)
        for sibling_blocks in blocks_by_parent.values():
            for reference in sibling_blocks:
                clones = [block for block in sibling_blocks if self._have_same_size(block, reference)]
                if len(clones) >= self.siblings:
                    message = f"{len(clones)} equal blocks of icon, heading and text"
                    yield from (CandidateFinding(clone, message, group_key=reference) for clone in clones)
                    break

    def _have_same_size(self, a: Node, b: Node) -> bool:
        return max(abs(a.box.width - b.box.width), abs(a.box.height - b.box.height)) <= self.within


def _is_rounded(elements: StyledElements, node: Node) -> bool:
    style = elements.get_style(node)
    return any(style[f"border-{corner}-radius"] != "0px" for corner in ("top-left", "bottom-right"))


def _is_panel(elements: StyledElements, node: Node) -> bool:
    """Return whether `node` is a content box, as opposed to a control or a control's wrapper."""
    is_large = node.box.width >= _MIN_CARD_SIZE_PX[0] and node.box.height >= _MIN_CARD_SIZE_PX[1]
    if not is_large or node.style.display == "inline" or elements.is_within(node, _NON_CARD_KINDS):
        return False
    runs = [run for run in elements.page.get_subtree_runs(node) if not elements.is_within(run.node, _NON_CARD_KINDS)]
    return sum(any(map(str.isalnum, run.text)) for run in runs) > (1 if elements.is_within(node, CONTROL_KINDS) else 0)


def _is_in_flow_panel(elements: StyledElements, node: Node) -> bool:
    return node.style.position not in ("absolute", "fixed") and _is_panel(elements, node)


def _is_card(elements: StyledElements, node: Node) -> bool:
    has_card_edge = _is_rounded(elements, node) and (
        len(elements.get_border_widths(node)) == 4 or parse_outer_shadows(node.style.box_shadow)
    )
    return bool(has_card_edge) and _is_in_flow_panel(elements, node)


def _is_icon(elements: StyledElements, node: Node) -> bool:
    box = node.box
    if not box.area or box.width > _MAX_ICON_SIZE_PX or abs(box.width - box.height) > box.width / 4:
        return False
    text = elements.get_text(node)
    return not any(map(str.isalnum, text)) and bool(
        text or any(descendant.tag in GRAPHIC_TAGS for descendant in elements.page.get_subtree(node))
    )


def _is_feature_block(elements: StyledElements, node: Node) -> bool:
    """Return whether `node` contains an icon, exactly one heading and text, in that order."""
    descendants = [descendant for descendant in elements.page.get_subtree(node) if descendant in elements.node_set]
    headings = [descendant for descendant in descendants if get_role_or_tag(descendant) in HEADING_KINDS]
    if len(headings) != 1:
        return False
    preceding_nodes = [descendant for descendant in descendants if descendant.end <= headings[0].index]
    # A small photograph shows a person or product, so it is unique content and not an icon.
    non_photo_nodes = [
        descendant
        for descendant in preceding_nodes
        if descendant.tag != "img" or "svg" in descendant.attributes.get("src", "")
    ]
    icons = (descendant for descendant in non_photo_nodes if not descendant.children or descendant.tag == "svg")
    has_icon = any(_is_icon(elements, descendant) or _is_glyph(elements, descendant) for descendant in icons)
    return has_icon and any(descendant.index >= headings[0].end and descendant.runs for descendant in descendants)


def _is_glyph(elements: StyledElements, node: Node) -> bool:
    text = elements.get_text(node)
    return 0 < len(text) <= 2 and not text.isascii() and not text[0].isalnum()
