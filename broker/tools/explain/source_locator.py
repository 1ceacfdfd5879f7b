"""Find the source location of a CSS declaration, an element or a phrase."""

import html
import re
from collections.abc import Callable

from broker.page.color import parse_color, to_hex
from broker.page.facts.cascade import Declaration
from broker.page.facts.page import Node
from broker.tools.explain import style_objects
from broker.tools.explain.source_tree import SourceLocation, SourceTree

_UTILITY_SELECTOR = re.compile(r"\.((?:\\.|[\w-])+)(?::[\w-]+)*")
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_ENTITY = r"&#?\w+;"
_LOOKBEHIND_LENGTH = 2000


class SourceLocator:
    def __init__(self, files: SourceTree, url: str) -> None:
        self.files = files
        self.paths = files.find_page_sources(url)

    def find_declaration(self, declaration: Declaration, node: Node) -> SourceLocation | None:
        """Return the source location of `declaration`, which is set on the element `node`."""
        value_pattern = r"\s*".join(map(re.escape, re.findall(r"[\w#.%-]+|\S", declaration.value)))
        name_pattern = rf"(?<![\w$@-]){re.escape(declaration.name)}\s*:"
        exact_pattern = re.compile(
            rf"""{name_pattern}\s*{value_pattern}(?:\s*!\s*important)?(?=\s*(?:[;}}"'`]|/\*|$))""", re.I | re.M
        )
        any_value_pattern = re.compile(rf"{name_pattern}[^;{{}}\n]*[^;{{}}\s]")
        hinted_path = self.files.resolve_path(declaration.file)
        if hinted_path:
            text = self.files.read_text(hinted_path)
            offset = sum(len(line) + 1 for line in text.split("\n")[: declaration.line]) + declaration.column
            if match := exact_pattern.match(text, offset) or any_value_pattern.match(text, offset):
                location = SourceLocation(hinted_path, *match.span())
                return location._replace(
                    is_certain=match.re is exact_pattern or self._has_equivalent_value(location, declaration)
                )
        paths = list(dict.fromkeys([*([hinted_path] if hinted_path else []), *self.paths]))
        exact_matches = list(self.files.search_pattern(exact_pattern, paths))
        if not declaration.selector:
            entries = [
                location
                for location in self.files.search_pattern(style_objects.build_entry_pattern(declaration.name), paths)
                if style_objects.is_in_style_object(self.files.read_text(location.path), location.start)
                and self._has_equivalent_value(location, declaration)
            ]
            return self._select_best_location(
                list(dict.fromkeys(exact_matches + entries)),
                lambda location: self._score_tag_similarity(location, node),
            )
        # A compiler may have rewritten the value, or moved a token to a generated rule.
        name_matches = list(self.files.search_pattern(any_value_pattern, paths))
        equivalent_matches = exact_matches + [
            location for location in name_matches if self._has_equivalent_value(location, declaration)
        ]
        equivalent_matches = list(
            {(location.path, location.start): location for location in reversed(equivalent_matches)}.values()
        )[::-1]
        locations = [
            location for location in equivalent_matches if self._is_under_selector(location, declaration.selector)
        ]
        if best := self._select_best_location(
            locations or equivalent_matches * declaration.name.startswith("--"),
            lambda location: location.path == hinted_path,
        ):
            return best
        return next(
            (
                candidate._replace(is_certain=False)
                for candidate in name_matches
                if self._is_under_selector(candidate, declaration.selector)
            ),
            None,
        )

    def find_utility_class(self, declaration: Declaration, node: Node) -> SourceLocation | None:
        """Return the location of the utility class from which the rule of `declaration` was generated."""
        selector_match = _UTILITY_SELECTOR.fullmatch(declaration.selector)
        name = re.sub(r"\\(.)", r"\1", selector_match[1]) if selector_match else ""
        return self.find_class_name(name, node) if name in node.attributes.get("class", "").split() else None

    def find_class_name(self, name: str, node: Node) -> SourceLocation | None:
        classes = set(node.attributes["class"].split())

        def score_similarity(location: SourceLocation) -> int:
            text = self.files.read_text(location.path)
            before = re.split("[\"'`]", text[max(0, location.start - _LOOKBEHIND_LENGTH) : location.start])[-1]
            source_classes = set(
                (before + re.split("[\"'`]", text[location.start : location.end + _LOOKBEHIND_LENGTH])[0]).split()
            )
            return 10 * (len(source_classes & classes) - len(source_classes - classes)) + self._score_tag_similarity(
                location, node
            )

        pattern = rf"""(?<=[\s"'`]){re.escape(name)}(?=[\s"'`])"""
        return self._select_best_location(list(self.files.search_pattern(pattern, self.paths)), score_similarity)

    def find_element(self, node: Node) -> SourceLocation | None:
        """Return the opening tag of `node`, or of its nearest ancestor that is uniquely identifiable."""
        for ancestor in node.iter_ancestors():
            tags = list(self.files.search_pattern(rf"<{re.escape(ancestor.tag)}(?![\w-])", self.paths))
            scores = [self._score_tag_similarity(location._replace(start=location.end), ancestor) for location in tags]
            if tags and max(scores) > 0 and scores.count(max(scores)) == 1:
                return tags[scores.index(max(scores))]
        return None

    def find_attribute(self, node: Node, name: str) -> SourceLocation | None:
        """Return the span of attribute `name` with its leading whitespace, if it is constant in the tag of `node`."""
        tag = self.find_element(node)
        if tag is None or not self.is_in_matching_tag(tag._replace(start=tag.end), node):
            return None
        value = re.escape(node.attributes.get(name, ""))
        prefix_pattern = r"""(?:=>|"[^"]*"|'[^']*'|[^<>"'])*?"""
        attribute_pattern = re.compile(
            rf"""{prefix_pattern}(\s+{name}(?:=(?:(["']?){value}\2|\{{{value}\}}))?)(?=[\s/>])""", re.I
        )
        match = attribute_pattern.match(self.files.read_text(tag.path), tag.end)
        return SourceLocation(tag.path, *match.span(1)) if match else None

    def find_phrase(self, phrase: str, node: Node | None = None) -> list[SourceLocation]:
        """Return all occurrences of `phrase`, ignoring case, whitespace and entity encoding.

        Occurrences in a tag that matches `node` come first.
        """
        character_patterns = [
            rf"(?:\s|{_ENTITY}|<[^<>]*>)+" if character.isspace() else _build_character_pattern(character)
            for character in " ".join(phrase.split())
        ]
        locations = list(self.files.search_pattern(re.compile("".join(character_patterns), re.IGNORECASE), self.paths))
        return (
            sorted(locations, key=lambda location: -self._score_tag_similarity(location, node)) if node else locations
        )

    def find_first_lookup(self, node: Node) -> SourceLocation | None:
        return next(iter(self.find_script_lookups(node)), None)

    def find_script_lookups(self, node: Node) -> list[SourceLocation]:
        """Return the locations where scripts reference `node` by id or class."""
        names = [re.escape(name) for name in (node.attributes.get("id"),) if name]
        patterns = [rf"""["'`]#?{name}["'`]|(?<![\w.#-]){name}\.(?=textContent|inner)""" for name in names]
        patterns += [rf"""["'`]\.{re.escape(name)}["'`]""" for name in node.attributes.get("class", "").split()]
        locations = self.files.search_pattern("|".join(patterns), self.paths) if patterns else ()
        return [location for location in locations if self.files.get_excerpt(location, 1)[0] != "="]

    def is_in_matching_tag(self, location: SourceLocation, node: Node) -> bool:
        return self._score_tag_similarity(location, node) > 0

    def _score_tag_similarity(self, location: SourceLocation, node: Node) -> int:
        """Score how closely the last opening tag before `location` matches `node`; 0 means no match."""
        text = self.files.read_text(location.path)
        start = text.rfind("<", max(0, location.start - _LOOKBEHIND_LENGTH), location.start)
        tag = re.compile(r"<([\w-]+)((?:=>|[^<>])*)").match(text, start) if start >= 0 else None
        if tag is None or tag[1].lower() != node.tag:
            return 0
        tokens = set(re.findall(r"""[^\s"'`=]+""", html.unescape(tag[2])))
        node_id = node.attributes.get("id")
        return 1 + 5 * (node_id in tokens) + len(tokens & set(node.attributes.get("class", "").split()))

    def _is_under_selector(self, location: SourceLocation, selector: str) -> bool:
        before = _COMMENT.sub("", self.files.get_excerpt(location._replace(end=location.start), _LOOKBEHIND_LENGTH))
        prelude = re.split(r"[{};`]|<style[^>]*>|\([\"']|=\s*[\"'](?![^\[\]]*\])", before.rpartition("{")[0])[-1]
        if _normalize_selector(prelude) == _normalize_selector(selector):
            return True
        nested = re.search(r"\.(scss|less)$", location.path) and prelude.strip("& \n")
        return bool(nested) and _normalize_selector(selector).endswith(_normalize_selector(prelude.replace("&", "")))

    def _has_equivalent_value(self, location: SourceLocation, declaration: Declaration) -> bool:
        """Return whether the value at `location` is a preprocessor variable or an equivalent color or number."""
        source_value = self.files.get_excerpt(location).partition(":")[2].partition("!")[0].strip().strip("\"'")
        try:
            return to_hex(parse_color(source_value)) == to_hex(parse_color(declaration.value))
        except ValueError:
            normalized_values = {re.sub(r"\s|\b0(?=\.)", "", value) for value in (source_value, declaration.value)}
            unitless = f"{source_value}px" == declaration.value
            return len(normalized_values) == 1 or unitless or re.fullmatch(r"[$@][\w-]+", source_value) is not None

    def _select_best_location(
        self, locations: list[SourceLocation], score: Callable[[SourceLocation], int]
    ) -> SourceLocation | None:
        scores = [score(location) for location in locations]
        if not locations:
            return None
        return locations[scores.index(max(scores))]._replace(is_certain=scores.count(max(scores)) == 1)


def _normalize_selector(selector: str) -> str:
    """Return `selector` without the parts that minifiers and CSS scoping compilers alter."""
    selector = re.sub(r"\[data-(v|astro-cid)-\w+\]|:where\(\.svelte-\w+\)|\.svelte-\w+", "", selector)
    selector = re.sub(r"\._(\w+?)_\w{5}_\d+", r".\1", selector)
    return re.sub(r"""[\s"']""", "", selector).replace("::", ":")


def _build_character_pattern(character: str) -> str:
    return (
        re.escape(character)
        if character.isascii() and character.isalnum()
        else rf"(?:\\?{re.escape(character)}|{_ENTITY})"
    )
