"""Recognizes spinners, skeletons and loading messages by their motion, shape and text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.paint import GRAPHIC_TAGS, has_fill
from broker.page.facts.content import LoopingAnimation
from broker.page.facts.page import Node, Page, TextRun
from broker.rules.content.passages import HEADING_TAGS, get_page_text, is_editable

_LOADING_WORDS = (
    r"loading|fetching|please wait|one moment|just a moment|cargando|carregando|a carregar|chargement|caricamento|laden"
    r"|lädt|lade|wird geladen|werden geladen|laddar|laster|indlæser|ladataan|ładowanie|wczytywanie|načítání|betöltés"
    r"|se încarcă|yükleniyor|memuat|đang tải|загрузка|завантаження|φόρτωση|טוען|جار[ٍي]? التحميل"
    r"|در حال بارگذاری|लोड हो रहा है"
)
_UNSPACED_LOADING_WORDS = r"読み込み中|読込中|ロード中|加载中|正在加载|載入中|正在載入|로딩 ?중|불러오는 중|กำลังโหลด"
_LOADING_TRIGGER = re.compile(f"{_LOADING_WORDS}|{_UNSPACED_LOADING_WORDS}", re.I)
_ELLIPSIS = r" ?(?:…+|\.{2,})"
_LOADING_MESSAGE = re.compile(
    rf"\W*(?:(?:still )?(?:{_LOADING_WORDS})(?:,? [\w'’-]+){{0,5}}{_ELLIPSIS}(?: please wait\W*)?"
    rf"|(?:\w+ ){{1,3}}(?:(?:is |are )?loading|wird geladen|werden geladen|laden|yükleniyor){_ELLIPSIS}"
    rf"|loading\b.{{0,30}}please wait\W*"
    rf"|\w{{0,10}}(?:{_UNSPACED_LOADING_WORDS})(?:です|\w{{0,8}}{_ELLIPSIS})?\W*)",
    re.I,
)
_BARE_LOADING_MESSAGE = re.compile(rf"(?:{_LOADING_WORDS})(?: [\w'’-]+){{0,3}}\.?", re.I)
_INDICATOR_NAME = re.compile(r"spinner|(?<![a-z])(?:pre)?load(?:er|ing)(?![a-z])|throbber", re.I)
_SPINNER_FILE = re.compile(r"(?:^|[/_-])(?:spinner|loader|loading)[\d_-]*\.(?:gif|svg)")
_SKELETON_NAME = re.compile(r"skeleton|shimmer", re.I)
_PROGRESS_NAME = re.compile(r"progress|meter", re.I)
_SHIMMER_PROPERTY = re.compile(r"opacity|background(?:Position|Color).*|(?:webkitM|m)askPosition.*")
_MAX_SPINNER_PERIOD_MS = 3000
_SPINNER_SIZE_RANGE_PX = (8, 160)
_MAX_SKELETON_PERIOD_MS = 4000
_MAX_SKELETON_BAR_HEIGHT_PX = 48


class Indicator(NamedTuple):
    node: Node
    description: str
    run: TextRun | None = None


def find_indicators(page: Page, animations: list[LoopingAnimation]) -> list[Indicator]:
    """Return the loading indicators of `page`, visible or not."""
    spinners = dict.fromkeys(_iter_spinners(page, animations))
    return [
        *_iter_messages(page),
        *(
            Indicator(node, "a progress bar" if _is_in_progress_bar(node) or node.tag == "progress" else "a spinner")
            for node in spinners
        ),
        *(Indicator(node, "a skeleton") for node in dict.fromkeys(_iter_skeletons(page, animations))),
    ]


def _iter_messages(page: Page) -> Iterator[Indicator]:
    page_text = get_page_text(page)
    for run in page.runs:
        if len(run.text) > 400 or not _LOADING_TRIGGER.search(run.text) or page_text.is_code(run.node):
            continue
        text = " ".join(page_text.get_passage(run).text.split())
        tags = {node.tag for node in run.node.iter_ancestors()}
        if "a" in tags or (run.kind != "::placeholder" and is_editable(run)):
            continue
        # Without an ellipsis, "Loading" may be a title or the status of a truck, so the markup must agree.
        if _LOADING_MESSAGE.fullmatch(text) or (
            _BARE_LOADING_MESSAGE.fullmatch(text)
            and (_is_marked_busy(run.node) or (" " not in text and _is_sole_content(page, run)))
        ):
            yield Indicator(run.node, quote_page_text(text), run)


def _is_marked_busy(node: Node) -> bool:
    return any(
        element.attributes.get("aria-busy") == "true"
        or element.attributes.get("role") == "status"
        or (element.tag not in HEADING_TAGS | {"section"} and _get_names(element).strip() in ("loading", "loader"))
        for element in (node, node.parent or node)
    )


def _is_sole_content(page: Page, run: TextRun) -> bool:
    """Return whether `run` is all that a panel or a table shows, apart from headings."""
    if run.node.tag == "td":
        return "colspan" in run.node.attributes
    siblings = page.get_subtree_runs(run.node.parent or run.node)
    return (
        run.node.tag in ("p", "div")
        and run.node.box.width >= 200
        and all(other is run or other.node.tag in HEADING_TAGS for other in siblings)
    )


def _iter_spinners(page: Page, animations: list[LoopingAnimation]) -> Iterator[Node]:
    for animation in animations:
        node = page.nodes[animation.node]
        if animation.period_ms > _MAX_SPINNER_PERIOD_MS or _is_in_meter(node):
            continue
        owners = list(node.iter_ancestors())[:3]
        named = [owner for owner in owners if _is_named_indicator(owner) and owner.tag not in ("body", "html")]
        shorter, longer = sorted((animation.width, animation.height))
        is_spinner_shape = _SPINNER_SIZE_RANGE_PX[0] <= shorter and longer <= min(
            _SPINNER_SIZE_RANGE_PX[1], 1.3 * shorter
        )
        if named and not _SKELETON_NAME.search(_get_names(named[0])):
            yield named[0]
        elif (
            animation.rotation_degrees >= 300
            and is_spinner_shape
            and not (node.tag == "img" and node.attributes.get("alt"))
            and "logo" not in _get_names(node).lower()
        ):
            yield node
    for node in page.nodes:
        is_spinner_file = node.tag == "img" and _SPINNER_FILE.search(node.attributes.get("src", ""))
        if (
            is_spinner_file
            and max(node.box.width, node.box.height) <= _SPINNER_SIZE_RANGE_PX[1]
            and node.attributes.get("loading") != "lazy"
            and "data-src" not in node.attributes
        ):
            yield node


def _is_named_indicator(node: Node) -> bool:
    return (
        _INDICATOR_NAME.search(f"{_get_names(node)} {node.attributes.get('aria-label', '')}") is not None
        or node.tag == "progress"
        or node.attributes.get("role") == "progressbar"
        or "indeterminate" in node.attributes.get("class", "")
    )


def _is_in_meter(node: Node) -> bool:
    return any("aria-valuenow" in ancestor.attributes for ancestor in node.iter_ancestors())


def _iter_skeletons(page: Page, animations: list[LoopingAnimation]) -> Iterator[Node]:
    """Yield the parent of each group of empty, shimmering bars, and each empty box that is named a skeleton."""
    shimmering: dict[Node, None] = {}
    for animation in animations:
        node = page.nodes[animation.node]
        is_sweep = animation.pseudo and {"transform", "translate", "left"} & set(animation.properties)
        if animation.period_ms <= _MAX_SKELETON_PERIOD_MS and (
            is_sweep or any(map(_SHIMMER_PROPERTY.fullmatch, animation.properties))
        ):
            shimmering |= dict.fromkeys(page.get_subtree(node))
    bars = [
        node for node in shimmering if _is_empty_box(page, node) and _is_bar(node) and not _is_in_progress_bar(node)
    ]
    for bar in bars:
        group = list(bar.iter_ancestors())[:3][-1]
        if bar.parent and any(other is not bar and group.contains_node(other) for other in bars):
            yield bar.parent
    for node in page.nodes:
        names = f"{node.tag} {node.attributes.get('class', '')} {node.attributes.get('data-slot', '')}"
        is_named = "skeleton" in names.lower() or (node in shimmering and _SKELETON_NAME.search(names))
        if is_named and _is_empty_box(page, node) and min(node.box.width, node.box.height) >= 6:
            yield node.parent or node


def _is_empty_box(page: Page, node: Node) -> bool:
    return (
        has_fill(node.style)
        and "url(" not in node.style.background_image
        and not any(member.tag in GRAPHIC_TAGS or member.runs for member in page.get_subtree(node))
    )


def _is_bar(node: Node) -> bool:
    return 6 <= node.box.height <= _MAX_SKELETON_BAR_HEIGHT_PX and node.box.width >= 2.5 * node.box.height


def _is_in_progress_bar(node: Node) -> bool:
    return _is_in_meter(node) or any(_PROGRESS_NAME.search(_get_names(owner)) for owner in (node, node.parent or node))


def _get_names(node: Node) -> str:
    custom_tag = node.tag if "-" in node.tag else ""
    return f"{custom_tag} {node.attributes.get('id', '')} {node.attributes.get('class', '')}"
