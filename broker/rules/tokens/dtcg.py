"""Parses the Design Tokens Community Group format (2025.10, and earlier drafts' strings) into CSS values."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import orjson

from broker.core.text import quote_page_text

_MAX_EXPANSION_COUNT = 200_000
_COLOR_FUNCTION_FORMATS = {
    "hsl": "{} {}% {}%",
    "hwb": "{} {}% {}%",
    **dict.fromkeys(("lab", "lch", "oklab", "oklch"), "{} {} {}"),
}
_IGNORED_TYPES = ("fontWeight", "duration", "cubicBezier", "number", "strokeStyle", "transition", "shadow", "gradient")


class TokenDeclaration(NamedTuple):
    name: str
    value: str
    """The value in CSS syntax."""
    type: str | None = None


def parse_dtcg(text: str) -> list[TokenDeclaration]:
    """Parse the DTCG JSON in `text`. Raise ValueError with the cause if it is invalid."""
    try:
        root = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON: {error}") from error
    if not isinstance(root, dict):
        raise ValueError("is not a JSON object")
    try:
        return list(_DtcgDocument(root).iter_tokens(root, (), None))
    except RecursionError as error:
        raise ValueError("is nested too deeply, or a group extends its own ancestor") from error


class _DtcgDocument:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._expansion_count = 0
        self._expanded_groups: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}
        """(group, its expansion) by the group's `id`. The entry keeps the group alive, so that its id is not reused."""
        self._pending_group_ids: set[int] = set()

    def iter_tokens(
        self, node: dict[str, Any], path: tuple[str, ...], group_type: str | None
    ) -> Iterator[TokenDeclaration]:
        self._expansion_count += 1
        if self._expansion_count > _MAX_EXPANSION_COUNT:
            raise ValueError("expands to too many tokens")
        node = self._expand_group(node, ())
        if "$value" in node or "$ref" in node:
            # An alias has the type of its target, which takes precedence over the type of its group.
            value, token_type = self._resolve_aliases(node, ())
            yield from self._iter_css_tokens(".".join(path), value, token_type or group_type)
            return
        for key, child in node.items():
            if isinstance(child, dict) and (key == "$root" or not key.startswith("$")):
                yield from self.iter_tokens(child, (*path, key), node.get("$type", group_type))

    def _expand_group(self, node: dict[str, Any], reference_chain: tuple[str, ...]) -> dict[str, Any]:
        """Return `node` merged with the group that its `$extends` or `$ref` names. Return a token unchanged."""
        keyword = "$extends" if "$extends" in node else "$ref"
        if keyword not in node or "$value" in node:
            return node
        if id(node) in self._expanded_groups:
            return self._expanded_groups[id(node)][1]
        reference = _get_reference(node[keyword]) or str(node[keyword])
        self._pending_group_ids.add(id(node))
        base, base_type = self._find_reference(reference, reference_chain)
        is_group = isinstance(base, dict) and "$value" not in _split_reference(reference)
        base = self._expand_group(base, (*reference_chain, reference)) if is_group else base
        self._pending_group_ids.discard(id(node))
        if is_group and not base.keys() & {"$value", "$ref"}:
            overrides = {key: child for key, child in node.items() if key != keyword}
            expanded = _merge_groups(({"$type": base_type} if base_type else {}) | base, overrides)
        elif keyword == "$ref":
            expanded = node
        else:
            raise ValueError(f"extends {quote_page_text(reference)}, which is not a group")
        self._expanded_groups[id(node)] = node, expanded
        return expanded

    def _find_reference(self, reference: str, reference_chain: tuple[str, ...]) -> tuple[Any, str | None]:
        """Return the target of `reference`, and the `$type` that it inherits."""
        if reference in reference_chain:
            raise ValueError(f"has a circular reference: {quote_page_text(' → '.join([*reference_chain, reference]))}")
        node: Any = self._root
        token_type, is_inside_value = None, False
        for key in _split_reference(reference):
            if is_inside_value:
                # A part of a value, such as a color's component, does not have the token's type.
                node, token_type = self._resolve_aliases(node, (*reference_chain, reference))[0], None
            elif isinstance(node, dict) and id(node) not in self._pending_group_ids:
                node = self._expand_group(node, ())
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            if not isinstance(node, dict) or key not in node:
                raise ValueError(f"refers to {quote_page_text(reference)}, which it does not define")
            token_type, node = node.get("$type", token_type), node[key]
            is_inside_value |= key == "$value"
        return node, token_type

    def _resolve_aliases(self, value: Any, reference_chain: tuple[str, ...]) -> tuple[Any, str | None]:
        """Follow the aliases in `value` and return (resolved value, its `$type`)."""
        if reference := _get_reference(value):
            target, token_type = self._find_reference(reference, reference_chain)
            own_type = value.get("$type") if isinstance(value, dict) else None
            value, target_type = self._resolve_aliases(target, (*reference_chain, reference))
            return value, own_type or target_type or token_type
        if isinstance(value, dict) and "$value" in value:
            inner_value, token_type = self._resolve_aliases(value["$value"], reference_chain)
            return inner_value, value.get("$type", token_type)
        return value, None

    def _iter_css_tokens(self, name: str, value: Any, token_type: str | None) -> Iterator[TokenDeclaration]:
        def resolve_value(item: Any) -> Any:
            return self._resolve_aliases(item, ())[0]

        try:
            if token_type == "typography":
                for key, inner_type in (("fontFamily", "fontFamily"), ("fontSize", "dimension")):
                    if key in value:
                        yield from self._iter_css_tokens(f"{name}.{key}", resolve_value(value[key]), inner_type)
            elif token_type == "border":
                yield from self._iter_css_tokens(f"{name}.color", resolve_value(value["color"]), "color")
            elif token_type == "fontFamily":
                yield TokenDeclaration(
                    name, value if isinstance(value, str) else ", ".join(map(resolve_value, value)), token_type
                )
            elif isinstance(value, str):
                yield TokenDeclaration(name, value, token_type)
            elif token_type == "dimension":
                yield TokenDeclaration(
                    name,
                    f"{float(resolve_value(value['value']))}{resolve_value(value['unit'])}" if value != 0 else "0px",
                    token_type,
                )
            elif token_type == "color":
                color_space, components = (
                    resolve_value(value["colorSpace"]),
                    [resolve_value(component) for component in resolve_value(value["components"])],
                )
                a, b, c = (0 if component == "none" else component for component in components)
                arguments = _COLOR_FUNCTION_FORMATS.get(color_space, "{3} {0} {1} {2}").format(a, b, c, color_space)
                yield TokenDeclaration(
                    name,
                    f"{color_space if color_space in _COLOR_FUNCTION_FORMATS else 'color'}({arguments} "
                    f"/ {resolve_value(value.get('alpha', 1))})",
                    token_type,
                )
            elif token_type is None:
                raise ValueError("it has no $type")
            elif token_type not in _IGNORED_TYPES:
                raise ValueError(f"{quote_page_text(str(token_type))} is not a $type")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"has a malformed {token_type or 'token'} at {quote_page_text(name)}: {cause}") from error


def _get_reference(value: Any) -> str | None:
    if isinstance(value, dict) and "$ref" in value:
        return str(value["$ref"])
    return value if isinstance(value, str) and value.startswith("{") and value.endswith("}") else None


def _split_reference(reference: str) -> list[str]:
    if reference.startswith("#"):
        return [unquote(key).replace("~1", "/").replace("~0", "~") for key in reference.split("/")[1:]]
    return reference.strip("{}").split(".")


def _is_group(node: Any) -> bool:
    return isinstance(node, dict) and "$value" not in node


def _merge_groups(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = base | overrides
    for key in base.keys() & overrides.keys():
        if _is_group(base[key]) and _is_group(overrides[key]):
            merged[key] = _merge_groups(base[key], overrides[key])
    return merged
