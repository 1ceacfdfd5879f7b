"""Match the elements of the new design snapshot to those of the old one."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable

from rapidfuzz.distance import Indel

from broker.core.targets import parse_target
from broker.page.diff.snapshot import DesignElement, DesignSnapshot

MatchKeyFunction = Callable[[DesignElement], Hashable]
_COMPOUND_SELECTOR_PATTERN = re.compile(r"([A-Za-z][\w-]*)?((?:[#.][\w-]+)*)")


class ElementMatching:
    def __init__(self, before: DesignSnapshot, after: DesignSnapshot) -> None:
        self.before, self.after = before, after
        self.has_full_capture = bool(before.machine and after.machine)
        """Whether both snapshots were captured with a browser, so that all their styles can be compared."""
        self.new_by_old: dict[DesignElement, DesignElement] = {}
        self.old_by_new: dict[DesignElement, DesignElement] = {}
        self._text_prefixes = self._collect_text_prefixes(before) | self._collect_text_prefixes(after)
        old, new = (
            [element for element in design_snapshot.parts if self.is_visible(element)]
            for design_snapshot in (before, after)
        )
        self._match_by_unique_key(
            old, new, lambda element: next((name for name in element.names if name[0] == "#"), None)
        )
        self._match_by_unique_key(
            old,
            new,
            lambda element: (
                self._text_prefixes[element] and (element.tag, self.get_text(element), self._text_prefixes[element])
            ),
        )
        self._match_by_alignment(
            old,
            new,
            [
                lambda element: (
                    element.tag,
                    *element.names,
                    self.get_text(element),
                    self._text_prefixes[element],
                    element.style.get("src"),
                ),
                lambda element: (element.kind, self.get_text(element), self._text_prefixes[element]),
                lambda element: (element.tag, *element.names, bool(self.get_text(element))),
                lambda element: (element.tag, element.kind, bool(self.get_text(element))),
            ],
        )
        self._match_by_unique_key(old, new, lambda element: (element.kind, self.get_text(element), element.box))
        self.reordered = self._find_reordered_elements(old, new)
        self._match_containers()

    def get_text(self, element: DesignElement) -> str:
        return element.read if self.has_full_capture and element.read is not None else element.text

    def has_box(self, element: DesignElement) -> bool:
        return bool(element.kind or (self.has_full_capture and element.framed))

    def is_visible(self, element: DesignElement) -> bool:
        return self.has_box(element) or bool(self.get_text(element))

    def get_region(self, old_roots: set[DesignElement], new_roots: set[DesignElement]) -> set[DesignElement]:
        """Return the subtrees of the given roots and of their counterparts, in both snapshots."""
        old = old_roots | {self.old_by_new[element] for element in new_roots if element in self.old_by_new}
        new = new_roots | {self.new_by_old[element] for element in old_roots if element in self.new_by_old}
        return self.before.get_subtrees(old) | self.after.get_subtrees(new)

    def find_old_elements(self, target_text: str) -> set[DesignElement]:
        """Return the old snapshot's elements that match `target_text`.

        The old page cannot be queried, so only selectors from replies, names, text and compound CSS selectors match.
        """
        target, elements = parse_target(target_text), self.before.parts
        expected_text = target.value.casefold()
        if target.kind == "role":
            return {element for element in elements if (element.label or element.text).casefold() == expected_text}
        if target.kind == "text":
            return {element for element in elements if expected_text in element.text.casefold()}
        matched_elements = {element for element in elements if element.name == target.value}
        if compound_match := _COMPOUND_SELECTOR_PATTERN.fullmatch(target.value):
            names = set(re.findall(r"[#.][\w-]+", compound_match[2]))
            matched_elements |= {
                element
                for element in elements
                if compound_match[1] in (None, element.tag) and names <= set(element.names)
            }
        return matched_elements

    def _collect_text_prefixes(self, design_snapshot: DesignSnapshot) -> dict[DesignElement, str]:
        """Return a prefix of the text inside each element, used to distinguish similar boxes."""
        prefixes = {element: self.get_text(element) for element in design_snapshot.parts}
        for element in design_snapshot.parts:
            for ancestor in design_snapshot.iter_ancestors(element) if self.get_text(element) else ():
                if ancestor is not element and len(prefixes[ancestor]) < 60:
                    prefixes[ancestor] += self.get_text(element)[:60]
        return prefixes

    def _add_match(self, old: DesignElement, new: DesignElement) -> None:
        self.new_by_old[old], self.old_by_new[new] = new, old

    def _match_by_unique_key(self, old: list[DesignElement], new: list[DesignElement], key: MatchKeyFunction) -> None:
        """Match the unmatched elements whose `key` is unique in both `old` and `new`."""
        groups: dict[Hashable, tuple[list[DesignElement], list[DesignElement]]] = defaultdict(lambda: ([], []))
        for side, elements in enumerate((old, new)):
            for element in elements:
                if element not in self.new_by_old and element not in self.old_by_new and (value := key(element)):
                    groups[value][side].append(element)
        for old_elements, new_elements in groups.values():
            if len(old_elements) == len(new_elements) == 1:
                self._add_match(old_elements[0], new_elements[0])

    def _match_by_alignment(
        self, old: list[DesignElement], new: list[DesignElement], keys: list[MatchKeyFunction]
    ) -> None:
        """Align `old` and `new` by `keys[0]`, then align the gaps recursively by the remaining keys."""
        if not (old and new and keys):
            return
        ids_by_key: dict[Hashable, int] = {}

        def get_alignment_id(element: DesignElement) -> int:
            old_element = element if element in self.new_by_old else self.old_by_new.get(element)
            return ids_by_key.setdefault(old_element or keys[0](element), len(ids_by_key))

        start_old = start_new = 0
        for old_index, new_index, size in Indel.editops(
            [*map(get_alignment_id, old)], [*map(get_alignment_id, new)]
        ).as_matching_blocks():
            self._match_by_alignment(old[start_old:old_index], new[start_new:new_index], keys[1:])
            start_old, start_new = old_index + size, new_index + size
            for pair in zip(old[old_index:start_old], new[new_index:start_new], strict=True):
                self._add_match(*pair)

    def _find_reordered_elements(self, old: list[DesignElement], new: list[DesignElement]) -> set[DesignElement]:
        matched_elements = [element for element in new if element in self.old_by_new]
        edits = Indel.editops(
            [self.new_by_old[element].node for element in old if element in self.new_by_old],
            [matched.node for matched in matched_elements],
        )
        return {matched_elements[edit.dest_pos] for edit in edits if edit.tag == "insert"}

    def _match_containers(self) -> None:
        """Match the elements that paint nothing through their matched descendants."""
        for matched_pair in list(self.new_by_old.items()):
            old_elements, new_elements = (
                self.before.iter_ancestors(matched_pair[0]),
                self.after.iter_ancestors(matched_pair[1]),
            )
            for old, new in list(zip(old_elements, new_elements, strict=False))[1:]:
                is_similar = old.tag == new.tag and (
                    old.box == new.box or old.names == new.names or {*old.names} & {*new.names}
                )
                if old in self.new_by_old or new in self.old_by_new or not is_similar:
                    break
                self._add_match(old, new)
        self._match_by_unique_key(
            self.before.parts, self.after.parts, lambda element: not self.is_visible(element) and element.name
        )
