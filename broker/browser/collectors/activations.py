"""Activate many controls in one page load, with the least work that decides each."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from broker.browser.chromium.isolated_world import DocumentReplacedError
from broker.browser.effect_recorder import Effect, EffectRecorder
from broker.browser.page_load import PageLoad
from broker.page.analysis.controls import get_control_shape, get_control_signature, list_neighbors, looks_like_button
from broker.page.facts.activations import Activation, Activations
from broker.page.facts.page import Node, Page, Snapshot

_IDENTICAL_SAMPLE_SIZE = 2
_COMPONENT_SAMPLE_SIZE = 12
_INERT_KINDS = ("prevented", "history", "error", "logged_error")
_LINK_INERT_KINDS = (*_INERT_KINDS, "rewrite", "link_style")
_POINTER_EVENT = re.compile(r"click|pointer|mouse|touch|focus")
_OTHER_GESTURES = ("dblclick", "doubleclick", "contextmenu", "dragstart")
_NON_CLICK_CURSOR = re.compile(r"not-allowed|grab|move|resize|help|wait|progress")
_WIRING_ATTRIBUTE = re.compile(r"toggle|dismiss|target|action|slide|aria-(?:controls|expanded|haspopup)|^hx-")


@dataclass(eq=False)
class _Control:
    position: int
    """Its position in the probe's list."""
    node: Node
    signature: str
    description: dict[str, Any]
    activation: Activation

    @property
    def handlers(self) -> list[tuple[str, str]]:
        """The pointer handlers of the control and of its nearest ancestors."""
        rows = (row for element_rows in self.description["handlers"] for row in element_rows)
        return [(event_type, source) for event_type, source in rows if _POINTER_EVENT.search(event_type)]

    @property
    def component_key(self) -> tuple[object, ...]:
        return get_control_shape(self.node), self.description["has_hidden_neighbor"], *self.handlers

    @property
    def is_clickable(self) -> bool:
        own_types = {event_type for rows in self.description["handlers"][:1] for event_type, _ in rows}
        cursor = self.description["cursor"]
        return bool(
            self.description["is_reachable"]
            and not _NON_CLICK_CURSOR.search(cursor)
            and (cursor == "pointer" or not looks_like_button(self.node))
            and ("click" in own_types or own_types.isdisjoint(_OTHER_GESTURES))
        )

    @property
    def looks_wired(self) -> bool:
        return bool(self.handlers) or any(map(_WIRING_ATTRIBUTE.search, self.node.attributes))


async def collect_activations(page_load: PageLoad, request: Activations) -> list[list[Any]]:
    page = Page(await page_load.fetch(Snapshot()))
    nodes = _find_nodes(page, (*request.controls, *request.helpers))
    found_nodes = [node for node in nodes if node]
    recorder = EffectRecorder(page_load)
    descriptions = await recorder.prepare_controls([node.index for node in found_nodes], not request.are_links)
    controls = {
        node: _Control(position, node, get_control_signature(page, node), description, Activation("removed"))
        for position, (node, description) in enumerate(zip(found_nodes, descriptions, strict=True))
    }
    tested_nodes, helper_nodes = nodes[: len(request.controls)], nodes[len(request.controls) :]
    run = _ActivationRun(recorder, request.are_links)
    with suppress(DocumentReplacedError):
        await run.activate_controls(
            [controls[node] for node in tested_nodes if node], [controls[node] for node in helper_nodes if node]
        )
    return [list(controls[node].activation if node else Activation("unreachable")) for node in tested_nodes]


def _find_nodes(page: Page, controls: tuple[tuple[int, str], ...]) -> list[Node | None]:
    """Return, for each of `controls`, the node with its signature that is nearest to its index."""
    nodes: dict[int, Node | None] = {}
    for index, signature in controls:
        node = page.nodes[index] if index < len(page.nodes) else None
        if node is None or get_control_signature(page, node) != signature or node in nodes.values():
            tag, used_nodes = signature.partition(" ")[0], set(nodes.values())
            matches = (
                candidate
                for candidate in page.nodes
                if candidate.tag == tag
                and candidate not in used_nodes
                and get_control_signature(page, candidate) == signature
            )
            node = min(matches, key=lambda match: abs(match.index - index), default=None)
        nodes[index] = node
    return list(nodes.values())


class _ActivationRun:
    def __init__(self, recorder: EffectRecorder, are_links: bool) -> None:
        self._recorder, self._are_links = recorder, are_links
        self._is_page_unchanged = True
        self._timer_effects: set[Effect] = set()
        """What the page's own timers do before any activation."""
        self._effect_counts: Counter[object] = Counter()
        self._failure_counts: Counter[object] = Counter()
        self._pointer_failure_counts: Counter[object] = Counter()

    async def activate_controls(self, controls: list[_Control], helpers: list[_Control]) -> None:
        if not self._are_links and any(control.handlers for control in controls):
            self._timer_effects = await self._recorder.observe_timers()
        # Dead controls leave the page unchanged, so those that come first need no second load.
        for control in sorted(controls, key=lambda control: (control.looks_wired, control.node.tag != "a")):
            if not (self._are_links or control.is_clickable):
                control.activation = Activation("unreachable")
            elif self._is_covered_by_sample(control):
                control.activation = Activation("effect")
            else:
                await self._activate_control(control)
                await self._retry_after_neighbors(control, controls)
        if not self._are_links:
            await self._retry_with_filled_fields(controls)
        for control in controls:
            for helper in _list_neighbors(control, helpers):
                if control.activation.outcome == "no_effect" and self._may_be_idle(control, helper):
                    await self._retry_control(control, after=helper)

    def _is_covered_by_sample(self, control: _Control) -> bool:
        key = control.component_key
        return not (self._are_links or self._failure_counts[key]) and (
            self._effect_counts[key, control.signature] >= _IDENTICAL_SAMPLE_SIZE
            or self._effect_counts[key] >= _COMPONENT_SAMPLE_SIZE
        )

    async def _activate_control(self, control: _Control) -> None:
        effects = await self._recorder.click_control(control.position)
        if effects is None:
            return
        activation = self._classify_effects(control, effects)
        if activation.outcome == "no_effect" and self._needs_pointer(control):
            effects = await self._press_control(control)
            activation = self._classify_effects(control, effects)
            self._pointer_failure_counts[control.component_key] += 1 if activation.outcome == "no_effect" else -1000
        control.activation = activation
        if activation.outcome == "effect":
            self._effect_counts.update([control.component_key, (control.component_key, control.signature)])
        else:
            self._failure_counts[control.component_key] += 1
        # A withheld call can still change the page's variables.
        if any(effect.kind not in (*_INERT_KINDS, "rewrite") for effect in effects):
            self._is_page_unchanged = False
            await self._recorder.click_background()
            is_connected = await self._recorder.is_control_connected(control.position)
            control.activation = activation._replace(removes_itself=not is_connected)

    def _needs_pointer(self, control: _Control) -> bool:
        may_differ = control.looks_wired or control.description["has_hidden_neighbor"] or control.node.tag != "a"
        is_sampled = self._pointer_failure_counts[control.component_key] < 1
        return bool(not self._are_links and may_differ and is_sampled)

    async def _press_control(self, control: _Control) -> list[Effect]:
        """Return the effects of a real pointer, or else the change in what the page's own timers do."""
        effects = await self._recorder.press_control(control.position)
        if not self._is_page_unchanged:
            # A dialog that another control has opened takes the focus back.
            return [effect for effect in effects if effect.kind != "focus"]
        if not control.handlers:
            return effects
        changed_effects = self._timer_effects ^ await self._recorder.observe_timers()
        # What an animation loop draws is not compared, so the handler may have changed it.
        canvas_effects = [effect for effect in self._timer_effects if effect.kind == "canvas"]
        return [*effects, *(Effect("timer", effect.kind) for effect in (*changed_effects, *canvas_effects))]

    async def _retry_after_neighbors(self, control: _Control, controls: list[_Control]) -> None:
        """Pair the new result of `control` with its neighbors' results, before a later control replaces the view.

        Previous, Reset or the current tab have nothing to do until a neighbor has been used.
        """
        for neighbor in _list_neighbors(control, controls):
            outcomes = control.activation.outcome, neighbor.activation.outcome
            if outcomes == ("no_effect", "effect") and self._may_be_idle(control, neighbor):
                await self._retry_control(control, after=neighbor)
            elif outcomes == ("effect", "no_effect") and self._may_be_idle(neighbor, control):
                await self._retry_control(neighbor)

    def _may_be_idle(self, control: _Control, working_neighbor: _Control) -> bool:
        return control.looks_wired or control.node.tag != "a" or working_neighbor.node.tag == "a"

    async def _retry_with_filled_fields(self, controls: list[_Control]) -> None:
        """Retry the controls that may do nothing while a field is empty, such as Add or Clear."""
        idle_controls = []
        for control in controls:
            if control.activation.outcome == "no_effect" and (control.looks_wired or control.node.tag != "a"):
                if await self._recorder.is_control_connected(control.position):
                    idle_controls.append(control)
                else:
                    control.activation = Activation("removed")
        for control in idle_controls:
            await self._recorder.fill_empty_fields()
            await self._retry_control(control)

    async def _retry_control(self, control: _Control, after: _Control | None = None) -> None:
        if after:
            await self._recorder.click_control(after.position)
            self._is_page_unchanged = False
            await self._recorder.click_background()
        effects = await self._recorder.click_control(control.position)
        activation = self._classify_effects(control, effects or [])
        if activation.outcome == "effect":
            control.activation = activation
            await self._recorder.click_background()

    def _classify_effects(self, control: _Control, effects: list[Effect]) -> Activation:
        kinds = [effect.kind for effect in effects]
        inert_kinds = _LINK_INERT_KINDS if self._are_links else _INERT_KINDS
        has_effect = any(
            effect.kind not in inert_kinds and not (self._are_links and effect == ("withheld", "link"))
            for effect in effects
        )
        # A link changes the URL by itself. From a button, that is an effect.
        has_effect |= "history" in kinds and not self._are_links and (control.node.tag != "a" or "prevented" in kinds)
        # An exception that follows a withheld call may be the broker's doing.
        own_effects = [] if "request" in kinds else effects[: kinds.index("withheld") if "withheld" in kinds else None]
        error_kinds = ("error",) if has_effect else ("error", "logged_error")
        error = next((effect.detail for effect in own_effects if effect.kind in error_kinds), "")
        return Activation(
            "error" if error else "effect" if has_effect else "no_effect",
            self._is_page_unchanged,
            error,
            any(control.description["handlers"][:1]),
            "prevented" in kinds,
        )


def _list_neighbors(control: _Control, controls: list[_Control]) -> list[_Control]:
    neighbor_nodes = list_neighbors(control.node, [other.node for other in controls])
    return [next(other for other in controls if other.node is node) for node in neighbor_nodes]
