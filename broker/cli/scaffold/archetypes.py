"""Seven page archetypes, each with default viewports and checks."""

from typing import NamedTuple

from broker.core.plan import DEFAULT_WIDTH_RANGE, Table

_ALL_WIDTHS = {"all": DEFAULT_WIDTH_RANGE}
_WITH_TOUCH_PHONE = {**_ALL_WIDTHS, "phone": {"width": 320, "height": 568, "mobile": True}}

COMMON_CHECKS: list[Table] = [{"pack": "integrity"}, {"rule": "fits"}, {"rule": "contrast"}, {"rule": "focus-visible"}]


class Archetype(NamedTuple):
    viewports: dict[str, Table]
    checks: list[Table]
    state: str
    """Name of the state in which this archetype most often has defects. Suggested in a contract comment."""
    mock: Table
    expected_text: str


def _build_axe_check(name: str, *rules: str) -> Table:
    return {"id": name, "rule": "axe", "only": list(rules)}


def _build_body_size_check(min_body_px: int) -> Table:
    return {"rule": "body-size", "min": min_body_px}


def _build_manual_check(name: str) -> Table:
    return {"id": name, "rule": "manual", "advisory": True}


_ACCESSIBLE_NAME_CHECK = _build_axe_check("controls-named", "label", "button-name", "select-name", "link-name")
_TABLE_CHECK = _build_axe_check("tables", "td-headers-attr", "empty-table-header", "scrollable-region-focusable")
_TARGET_SIZE_CHECK = {"rule": "target-size"}

DEFAULT_ARCHETYPE = Archetype(
    _ALL_WIDTHS,
    [_TARGET_SIZE_CHECK],
    "failed",
    {"url": "**/api/**", "status": 500},
    "Try again",
)
ARCHETYPES = {
    "dashboard": Archetype(
        _ALL_WIDTHS,
        [
            _build_body_size_check(12),
            _TARGET_SIZE_CHECK,
            _TABLE_CHECK,
            _build_axe_check("charts-named", "svg-img-alt", "role-img-alt", "image-alt"),
        ],
        "empty",
        {"url": "**/api/**", "json": []},
        "No data yet",
    ),
    "research": Archetype(
        _ALL_WIDTHS,
        [
            _build_body_size_check(14),
            _TARGET_SIZE_CHECK,
            _ACCESSIBLE_NAME_CHECK,
            _TABLE_CHECK,
            _build_manual_check("results-name-their-sources"),
        ],
        "no-results",
        {"url": "**/api/search", "json": []},
        "Clear filters",
    ),
    "editor": Archetype(
        {"all": DEFAULT_WIDTH_RANGE | {"width": 768}},
        [
            _build_body_size_check(12),
            _TARGET_SIZE_CHECK,
            _ACCESSIBLE_NAME_CHECK,
            {"rule": "keyboard-trap"},
            _build_manual_check("unsaved-work-survives"),
        ],
        "offline",
        {"url": "**/api/**", "abort": True},
        "Not saved",
    ),
    "chat": Archetype(
        _WITH_TOUCH_PHONE,
        [
            _build_body_size_check(14),
            _TARGET_SIZE_CHECK,
            _ACCESSIBLE_NAME_CHECK,
            {"rule": "keyboard-trap"},
            _build_axe_check("transcript-scrolls", "scrollable-region-focusable"),
        ],
        "running",
        {"url": "**/api/chat", "pending": True},
        "Stop",
    ),
    "checkout": Archetype(
        _WITH_TOUCH_PHONE,
        [
            _build_body_size_check(16),
            _TARGET_SIZE_CHECK,
            _ACCESSIBLE_NAME_CHECK,
            _build_axe_check("autofill", "autocomplete-valid"),
            {"rule": "keyboard-trap"},
        ],
        "declined",
        {"url": "**/api/pay", "status": 402, "calls": 1},
        "declined",
    ),
    "publication": Archetype(
        _ALL_WIDTHS,
        [
            _build_body_size_check(16),
            {"id": "one-title", "rule": "count", "target": "h1", "equals": 1},
            _build_axe_check("structure", "heading-order", "image-alt"),
            {"rule": "zoom-clipping"},
        ],
        "no-pictures",
        {"url": "**/*.{jpg,png,webp}", "abort": True},
        "The article's title",
    ),
    "admin": Archetype(
        {"all": DEFAULT_WIDTH_RANGE | {"width": 1280, "max_width": 1920}},
        [
            _build_body_size_check(12),
            _TARGET_SIZE_CHECK,
            _ACCESSIBLE_NAME_CHECK,
            _TABLE_CHECK,
            _build_manual_check("bulk-actions-can-be-undone"),
        ],
        "asks-first",
        {"url": "**/api/**", "method": "DELETE", "calls": 0},
        "Are you sure",
    ),
}
