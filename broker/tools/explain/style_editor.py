"""Attribute an element's CSS properties to source declarations, and build steps that change them."""

import re
from typing import Literal

from broker.core.text import truncate
from broker.page.facts.cascade import Cascade, Declaration, MatchedDeclarations
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.page.facts.trial import Splice, StyleChange
from broker.tools.explain import style_objects
from broker.tools.explain.advice import FailureCase, RepairAdvice, RepairStep, SourceAttribution
from broker.tools.explain.source_tree import SourceLocation
from broker.tools.explain.tailwind import get_utility_class

_LIBRARY_PATH = re.compile(r"[.-]min\.css$|(^|/)(vendors?|node_modules)/")
_SIMPLE_SELECTOR_SUBJECT = re.compile(r"(?:[^,]*[\s>+~])?([\w-]*)((?:[.#][\w-]+)*)")
_MAX_ANCHOR_COUNT = 8


class StyleEditor:
    def __init__(self, case: FailureCase, node: Node, matched: MatchedDeclarations, pseudo: str | None) -> None:
        self.node = node
        self.matched = matched
        self._case = case
        self._locator = case.locator
        self._pseudo = pseudo or ""
        self._owners = [*([node] if pseudo else []), *node.iter_ancestors()]

    def get_own_declaration(self, name: str) -> Declaration | None:
        """Return the winning declaration for property `name`, or None if it is absent or inherited."""
        winning_declaration = self.matched.find_winning_declaration(name)
        return winning_declaration if winning_declaration and not winning_declaration.depth else None

    def get_attribution(self, *names: str) -> SourceAttribution:
        """Return the source of the first declared property in `names`, resolving CSS variables.

        Fall back to the element's location.
        """
        winning_declaration = next(filter(None, map(self.matched.find_winning_declaration, names)), None)
        if winning_declaration is None:
            return SourceAttribution(self._locator.find_element(self.node))
        usage = self._attribute_declaration(winning_declaration)
        tokens = self.matched.resolve_variable_chain(winning_declaration)
        if not tokens or (token := self._attribute_declaration(tokens[-1])).location is None:
            return usage
        location_suffix = f" at {self._locator.files.format_location(usage.location)}" if usage.location else ""
        return token._replace(via=usage.declaration + location_suffix)

    def set_property(self, name: str, value: str) -> RepairStep:
        """Replace the element's own winning declaration, or add one to the rule most specific to the element."""
        winning_declaration = self.get_own_declaration(name)
        if winning_declaration and winning_declaration.name == name:
            is_shared = "," in winning_declaration.selector
            return (
                self.add_rule(name, value) if is_shared else self.replace_declaration(winning_declaration, name, value)
            )
        css = f"{name}: {value}" + (" !important" if winning_declaration and winning_declaration.important else "")
        description = f"add {name}: {value} to {self._case.page.build_selector(self.node)}"
        own_declarations = [
            declaration for declaration in self.matched.declarations if declaration.sheet and not declaration.depth
        ]
        specific_declarations = [
            declaration
            for declaration in own_declarations
            if not declaration.conditions and self._is_specific_to_element(declaration)
        ]
        for anchor in [winning_declaration] if winning_declaration else specific_declarations[::-1][:_MAX_ANCHOR_COUNT]:
            if (step := self._build_step(description, anchor, "add", css)).splice:
                return step
        return self._add_class(name, value) or self.add_rule(name, value)

    def replace_declaration(self, declaration: Declaration, name: str, value: str) -> RepairStep:
        """Replace `declaration` in place, or override it with a new rule if it is in a library file."""
        css = declaration._replace(name=name, value=value).css_text
        description = f"set {name} to {value}" if name == declaration.name else f"replace {declaration.name} with {css}"
        step = self._build_step(description, declaration, "replace", css)
        in_library = step.attribution.location and _LIBRARY_PATH.search(step.attribution.location.path)
        return self.add_rule(name, value) if in_library and not name.startswith("--") else step

    def remove_declaration(self, declaration: Declaration) -> RepairStep:
        return self._build_step(f"remove {declaration.css_text}", declaration, "remove", "")

    def propose_reset(self, name: str, reset_value: str, preservation_advice: str) -> RepairAdvice:
        """Propose resetting property `name` on this element only, unless a page state already resets it."""
        winning_declaration, selector = self.get_own_declaration(name), self._case.page.build_selector(self.node)
        if winning_declaration is None or self.is_state_dependent(winning_declaration):
            return RepairAdvice(
                f"Have the page undo the {name} of {selector} in this state.",
                preservation_advice,
                self.get_attribution(name),
            )
        steps = [self.add_rule(name, reset_value)]
        if self._is_specific_to_element(winning_declaration):
            steps[:0] = (
                [self.remove_declaration(winning_declaration), self.set_property(name, reset_value)]
                if winning_declaration.name != "margin"
                else []
            )
        return RepairAdvice(
            f"Undo the {name} of {selector}.",
            preservation_advice,
            self.get_attribution(name),
            [[step] for step in steps],
        )

    def is_state_dependent(self, declaration: Declaration) -> bool:
        """Return whether some page state overrides `declaration`.

        If so, the style is correct and the defect is in the code that sets the state.
        """
        if re.search(r"\[|:not\(|\.(is-)?(hidden|hide|closed|collapsed|d-none)$", declaration.selector):
            return True
        subject = re.escape(re.split(r"[\s>+~]", declaration.selector)[-1])
        state_selector_pattern = rf"(?:{subject}[.\[:][^{{}};]*|[\w\])][ >+~]+{subject}\s*)"
        other_value_pattern = rf"(?<![\w-]){declaration.name}\s*:\s*+(?!{re.escape(declaration.value)}\s*[;}}])"
        override_rule_pattern = rf"{state_selector_pattern}\{{[^{{}}]*{other_value_pattern}"
        return bool(subject) and any(self._locator.files.search_pattern(override_rule_pattern, self._locator.paths))

    def add_rule(self, name: str, value: str, selector: str = "", media: str = "") -> RepairStep:
        """Add a rule for this element only, after the rule it must override or else the nearest editable rule."""
        winning_declaration = self.get_own_declaration(name)
        selector = selector or self._case.page.build_selector(self.node) + self._pseudo
        priority = " !important" if winning_declaration and winning_declaration.important else ""
        css = f"{selector} {{ {name}: {value}{priority} }}"
        css = f"@media {media} {{ {css} }}" if media else css
        rules = {
            (declaration.sheet, declaration.selector): declaration
            for declaration in self.matched.declarations
            if not declaration.conditions
        }
        declarations_by_proximity = sorted(rules.values(), key=lambda declaration: -declaration.depth)[::-1]
        for anchor in [
            declaration
            for declaration in (winning_declaration, *declarations_by_proximity)
            if declaration and declaration.selector
        ][:_MAX_ANCHOR_COUNT]:
            if (step := self._build_step(f"add {css}", anchor, "add_rule", css)).splice:
                return step._replace(attribution=self.get_attribution(name))
        return RepairStep(f"add {css}", self.get_attribution(name))

    def _add_class(self, name: str, value: str) -> RepairStep | None:
        """Add a utility class, for an element that is styled by utility classes and has no rule of its own."""
        classes = self.node.attributes.get("class", "").split()
        location = self._locator.find_class_name(classes[-1], self.node) if classes else None
        if location is None or not location.is_certain or self._pseudo or not self._compiles_utilities():
            return None
        return self._build_class_step(location, self.node, "", f"{name}: {value}")._replace(
            attribution=self.get_attribution(name)
        )

    def _is_specific_to_element(self, declaration: Declaration) -> bool:
        """Return whether the selector's subject matches only this element and ones with the same id and classes."""
        subject = _SIMPLE_SELECTOR_SUBJECT.fullmatch(declaration.selector)
        if subject is None or not declaration.selector:
            return not declaration.selector
        names = set(re.findall(r"[.#][\w-]+", subject[2]))
        matched_nodes = [
            node
            for node in self._case.page.nodes
            if subject[1] in ("", node.tag) and names <= _get_simple_selectors(node)
        ]
        return len(matched_nodes) == 1 or (
            bool(names)
            and all(_get_simple_selectors(node) == _get_simple_selectors(self.node) for node in matched_nodes)
        )

    def _get_owner(self, declaration: Declaration) -> Node:
        return self._owners[min(declaration.depth, len(self._owners) - 1)]

    def _find_locations(self, declaration: Declaration) -> tuple[SourceLocation | None, SourceLocation | None]:
        """Return (location of `declaration`, location of the utility class that generates it)."""
        owner = self._get_owner(declaration)
        declaration_location = self._locator.find_declaration(declaration, owner)
        return declaration_location, None if declaration_location else self._locator.find_utility_class(
            declaration, owner
        )

    def _attribute_declaration(self, declaration: Declaration) -> SourceAttribution:
        declaration_location, utility_location = self._find_locations(declaration)
        css = truncate(declaration.css_text)
        if utility_location:
            return SourceAttribution(
                utility_location, f"class {self._locator.files.get_excerpt(utility_location)} ({css})"
            )
        rule = f"{truncate(declaration.selector)} {{ {css} }}" if declaration.selector else f'style="{css}"'
        return SourceAttribution(declaration_location, f"{truncate(declaration.conditions)} {rule}".strip())

    def _build_step(
        self, description: str, anchor: Declaration, action: Literal["replace", "remove", "add", "add_rule"], css: str
    ) -> RepairStep:
        declaration_location, utility_location = self._find_locations(anchor)
        attribution = self._attribute_declaration(anchor)
        if declaration_location and self._is_editable(declaration_location):
            change = StyleChange(anchor.sheet, anchor.start, anchor.end, action, css)
            text = self._locator.files.read_text(declaration_location.path)
            make_splice = (
                style_objects.build_splice
                if style_objects.is_in_style_object(text, declaration_location.start)
                else StyleChange.build_splice
            )
            splice = make_splice(change._replace(start=declaration_location.start, end=declaration_location.end), text)
            return RepairStep(description, attribution, change, (declaration_location.path, splice))
        if (
            utility_location
            and utility_location.is_certain
            and action != "add_rule"
            and not anchor.important
            and self._compiles_utilities()
        ):
            old_class = "" if action == "add" else self._locator.files.get_excerpt(utility_location)
            step = self._build_class_step(
                utility_location, self._get_owner(anchor), old_class, css or f"{anchor.name}: revert"
            )
            if action == "remove":
                start = utility_location.start - self._locator.files.get_excerpt(utility_location, 1).startswith(" ")
                step = step._replace(
                    description=f"remove class {old_class}",
                    splice=(utility_location.path, Splice(start, utility_location.end, "")),
                )
            return step._replace(attribution=attribution)
        return RepairStep(description, attribution)

    def _is_editable(self, location: SourceLocation) -> bool:
        files = self._locator.files
        # Without a build step, editing the source of a precompiled stylesheet would not affect the page.
        affects_page = not files.is_served_directly or location.path in self._locator.paths
        return (
            location.is_certain
            and affects_page
            and files.is_editable(location.path)
            and not _LIBRARY_PATH.search(location.path)
        )

    def _compiles_utilities(self) -> bool:
        """Return whether the build generates rules for newly added utility classes."""
        files = self._locator.files
        directives = files.search_pattern(r"""@import\s+["']tailwindcss|@tailwind\s+utilities""", files.paths)
        return not files.is_served_directly and any(directives)

    def _build_class_step(self, location: SourceLocation, owner: Node, old_class: str, css: str) -> RepairStep:
        """Replace `old_class` at `location`, or insert a class after `location` if `old_class` is empty."""
        *variants, _ = self._locator.files.get_excerpt(location).split(":") if old_class else [""]
        new_class = ":".join([*variants, get_utility_class(css)])
        change = StyleChange(owner.attributes["class"], 0, 0, "restyle", css)
        splice = (
            Splice(location.start, location.end, new_class)
            if old_class
            else Splice(location.end, location.end, f" {new_class}")
        )
        return RepairStep(
            f"change class {old_class} to {new_class}" if old_class else f"add class {new_class}",
            SourceAttribution(),
            change,
            (location.path, splice),
        )


def _get_simple_selectors(node: Node) -> set[str]:
    return {f"#{node.attributes.get('id')}", *(f".{name}" for name in node.attributes.get("class", "").split())}


def load_style_editor(
    case: FailureCase, node: Node, pseudo: str | None = None, focused: bool = False
) -> FactTask[StyleEditor]:
    return StyleEditor(case, node, (yield from Cascade(node.index, pseudo, focused, case.window_size)), pseudo)
