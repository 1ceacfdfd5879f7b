"""Convert a CSS declaration to a Tailwind class."""

_CLASS_BY_DECLARATION = {
    "flex-wrap: wrap": "flex-wrap",
    "max-width: 100%": "max-w-full",
    "min-width: 0": "min-w-0",
    "max-height: none": "max-h-none",
    "box-sizing: border-box": "box-border",
    "white-space: normal": "whitespace-normal",
    "opacity: 1": "opacity-100",
    "visibility: visible": "visible",
    "pointer-events: none": "pointer-events-none",
    "pointer-events: auto": "pointer-events-auto",
    "display: inline-block": "inline-block",
}
_PREFIX_BY_PROPERTY = {
    "color": "text",
    "min-width": "min-w",
    "min-height": "min-h",
    "grid-template-columns": "grid-cols",
}


def get_utility_class(css: str) -> str:
    name, _, value = css.partition(": ")
    value = value.replace(", ", ",").replace(" ", "_")
    return _CLASS_BY_DECLARATION.get(css) or (
        f"{_PREFIX_BY_PROPERTY[name]}-[{value}]" if name in _PREFIX_BY_PROPERTY else f"[{name}:{value}]"
    )
