"""Default values of the user agent style sheet. They are not authored, so they never violate a design system."""

from broker.page.color import parse_color, to_hex
from broker.page.facts.page import Node

_CONTROL_TAGS = ("button", "input", "select", "textarea", "option", "fieldset", "legend", "hr", "iframe", "dialog")
_HEADING_SIZE_AND_MARGIN_EM = {
    "h1": (2, 0.67),
    "h2": (1.5, 0.83),
    "h3": (1.17, 1),
    "h4": (1, 1.33),
    "h5": (0.83, 1.67),
    "h6": (0.67, 2.33),
}
_SPACING_EM = {
    **{tag: (margin,) for tag, (_, margin) in _HEADING_SIZE_AND_MARGIN_EM.items()},
    **dict.fromkeys(("p", "ul", "ol", "dl", "menu", "blockquote", "figure", "pre", "dialog"), (1,)),
    "hr": (0.5,),
    "fieldset": (0.35, 0.625, 0.75),
}
_SPACING_PX = {
    **dict.fromkeys(("ul", "ol", "menu", "dd", "blockquote", "figure"), (40,)),
    **dict.fromkeys(_CONTROL_TAGS, (1, 2, 3, 4, 5, 6)),
    "body": (8,),
    "td": (1,),
    "th": (1,),
}
_FONT_SIZE_SCALE = {
    **{tag: size for tag, (size, _) in _HEADING_SIZE_AND_MARGIN_EM.items()},
    **dict.fromkeys(("small", "sub", "sup"), 1 / 1.2),
}
_MONOSPACE_TAGS = ("code", "pre", "kbd", "samp", "tt", "textarea")
_DEFAULT_COLORS = {
    **dict.fromkeys(
        _CONTROL_TAGS, ("#000000", "#ffffff", "#efefef", "#767676", "#808080", "#545454", "#101010", "#6b6b6b")
    ),
    "html": ("#000000", "#ffffff"),
    "a": ("#0000ee", "#551a8b", "#9e9eff"),
    "mark": ("#000000", "#ffff00"),
    **dict.fromkeys(("table", "td", "th"), ("#808080",)),
}


def is_default_color(node: Node, color: str) -> bool:
    return to_hex(parse_color(color)._replace(a=1)) in _DEFAULT_COLORS.get(node.tag, ())


def is_default_spacing(node: Node, px: float, em: float, tolerance: float = 0.05) -> bool:
    defaults = (*_SPACING_PX.get(node.tag, ()), *(factor * em for factor in _SPACING_EM.get(node.tag, ())))
    return any(abs(px - default) < tolerance for default in defaults)


def is_default_font_size(node: Node, px: float, parent_px: float) -> bool:
    defaults = [
        16
        if node.tag == "html"
        else 13.333
        if node.tag in _CONTROL_TAGS
        else parent_px * _FONT_SIZE_SCALE.get(node.tag, 1)
    ]
    defaults += [parent_px * 13 / 16] if node.tag in _MONOSPACE_TAGS else []
    return any(abs(px - default) < 0.05 for default in defaults)


def is_default_typeface(node: Node, typeface: str) -> bool:
    if node.tag in _MONOSPACE_TAGS:
        return typeface == "monospace"
    return (node.tag == "html" and typeface in ("times new roman", "times")) or (
        node.tag in _CONTROL_TAGS and typeface == "arial"
    )
