from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.analysis.visibility import find_hidden_cause
from broker.page.facts.content import BrokenAfterLoad, ImageSource, ImageSources
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageWideRule, RuleResult
from broker.rules.unreachable_hosts import get_unreachable_host

_MIN_VISIBLE_SIZE_PX = 4
_MAX_DISTORTION = 1.2
_MIN_STRETCHED_SIZE_PX = {"img": 24, "background-image": 100}
_MIN_NATURAL_SIZE_PX = 16
_MIN_EDGE_CONTRAST = 16
"""Of 255. An image with less, along either axis, is a gradient or a stripe and has no shape to distort."""


class Images(PageWideRule):
    """Every visible image loads, and none is stretched by more than 20%.

    It covers `img`, `picture`, posters, CSS backgrounds and masks, and SVG `use` and `image`, lazy ones included. It
    allows `object-fit`, stretched gradients, and a fallback that replaces a failed image. A third-party host that this
    machine cannot reach is listed under `unreachable`, and is no finding.
    """

    def describe_requirement(self) -> str:
        return f"every image loads and keeps its proportions{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        nodes = [node for node in page.nodes if _may_show_image(node) and node in area and _is_laid_out(page, node)]
        rows = (yield from ImageSources(tuple(node.index for node in nodes))) if nodes else []
        findings, lazy_findings, unreachable_hosts = [], {}, set()
        error = area.get_unexamined_error()
        for node, sources in zip(nodes, rows, strict=True):
            for source in sources:
                finding = None
                if host := get_unreachable_host(source.url, source.failure):
                    unreachable_hosts.add(host)
                elif source.state == "timeout":
                    message = f"image {quote_page_text(_format_url(source.url))} is still loading"
                    error = error or IndeterminateError(UnknownReason.TIMED_OUT, message)
                elif source.state == "broken" and not _has_fallback(page, node, source, sources):
                    finding = _build_broken_finding(page, node, source)
                elif source.state == "loaded":
                    finding = _find_distortion(node, source)
                if finding is None or (source.kind == "img" and (yield from _is_hidden(page, node, source))):
                    continue
                if source.is_deferred and source.state == "broken":
                    lazy_findings[node.index] = finding
                else:
                    findings.append(finding)
        if lazy_findings:
            is_broken = yield from BrokenAfterLoad(tuple(lazy_findings))
            findings += [finding for finding, flag in zip(lazy_findings.values(), is_broken, strict=True) if flag]
        measured = {"unreachable": sorted(unreachable_hosts)} if unreachable_hosts else {}
        return RuleResult(findings, sum(map(len, rows)), error, measured)


def _may_show_image(node: Node) -> bool:
    return (
        node.tag in ("img", "svg")
        or "url(" in node.style.background_image
        or "url(" in node.style.mask_image
        or "decor" in node.extra
        or (node.tag == "video" and "poster" in node.attributes)
        or (node.tag == "input" and node.attributes.get("type") == "image")
    )


def _is_laid_out(page: Page, node: Node) -> bool:
    layers = get_render_layers(page)
    if layers.find_concealing_style(node) and not layers.may_appear_on_scroll(node):
        return False
    box = clip_to_region(layers[node].box_clip, node.box)
    # A lazy image without dimensions has no size until it loads.
    return min(box.width, box.height) >= _MIN_VISIBLE_SIZE_PX or (
        node.attributes.get("loading") == "lazy" and bool(node.attributes.get("alt")) and not node.box.area
    )


def _is_hidden(page: Page, node: Node, source: ImageSource) -> FactTask[bool]:
    """Only a style or a clip hides a broken image: with no pixels of its own, it cannot be sampled."""
    if source.state == "broken" and not get_render_layers(page).find_concealing_style(node):
        return False
    return not source.is_deferred and (yield from find_hidden_cause(page, node)) is not None


def _has_fallback(page: Page, node: Node, source: ImageSource, sources: list[ImageSource]) -> bool:
    if source.kind == "img" and not source.url:
        # A script may still supply the source, and without `alt` text nothing marks the gap.
        return not node.attributes.get("alt") or any(
            name.startswith("data-") and "src" in name for name in node.attributes
        )
    if source.kind == "img" and node.attributes.get("alt") != "":
        return False  # The browser paints its broken-image icon over any fallback.
    if source.kind != "use" and any(
        other.state == "loaded" and other.kind == "background-image" and other.pseudo == source.pseudo
        for other in sources
    ):
        return True
    # Initials behind an avatar show through when it fails.
    return (
        source.kind == "img"
        and node.parent is not None
        and node.box.inflate_by(4, 4).contains_rect(node.parent.box)
        and 0 < len(page.get_subtree_text(node.parent)) <= 3
    )


def _build_broken_finding(page: Page, node: Node, source: ImageSource) -> Finding:
    url = quote_page_text(_format_url(source.url), 120)
    if not source.url:
        message = f"image {quote_page_text(node.attributes['alt'])} has no source"
    elif source.kind == "use":
        message = f"SVG symbol {url} is not found"
    else:
        message = f"image {url} does not load"
    measured = {"url": url, "kind": source.kind} | ({"pseudo": source.pseudo} if source.pseudo else {})
    return Finding(message, node, measured=measured | ({"failure": source.failure} if source.failure else {}))


def _find_distortion(node: Node, source: ImageSource) -> Finding | None:
    if source.stretched_size is None or source.is_vector or "blur" in node.style.filter:
        return None
    (width, height), (natural_width, natural_height) = source.stretched_size, source.natural_size
    if (
        min(width, height) < _MIN_STRETCHED_SIZE_PX[source.kind]
        or min(natural_width, natural_height) < _MIN_NATURAL_SIZE_PX
        or (source.edge_contrast is not None and source.edge_contrast < _MIN_EDGE_CONTRAST)
    ):
        return None
    ratio = width / height * natural_height / natural_width
    if max(ratio, 1 / ratio) <= _MAX_DISTORTION:
        return None
    url = quote_page_text(_format_url(source.url), 120)
    return Finding(
        f"image {url} is stretched from {natural_width}×{natural_height} px to {width:.0f}×{height:.0f} px",
        node,
        f"stretched image {url}",
        {"url": url, "kind": source.kind, "distortion": round(max(ratio, 1 / ratio), 2)},
    )


def _format_url(url: str) -> str:
    return url.partition(",")[0] if url.startswith("data:") else url
