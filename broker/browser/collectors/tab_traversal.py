"""Traverse the page with Tab, inspect each tab stop, and try to escape every focus cycle."""

from collections.abc import AsyncIterator
from typing import Any

from broker.browser.chromium.offline import emulate_offline
from broker.browser.focus_indicator import has_focus_indicator
from broker.browser.key_hints import parse_key_hints
from broker.browser.page_load import PageLoad
from broker.page.facts.keyboard import MAX_TAB_STOP_COUNT, TabTraversal

_FOCUS_SETTLE_MS = 1000
_MAX_REPEAT_COUNT = 12
"""Key presses that reach no new control before a cycle is assumed. Date inputs and media players take several."""
_MAX_OPAQUE_FRAME_REPEAT_COUNT = 500
_STANDARD_KEYS = ("Escape", "ArrowDown", "ArrowRight", "ArrowUp", "ArrowLeft", "Enter", "Space")
_FORWARD_KEY, _BACKWARD_KEY = "Tab", "Shift+Tab"


class _TooManyTabStopsError(Exception):
    pass


async def collect_tab_traversal(page_load: PageLoad, request: TabTraversal) -> dict[str, Any]:
    initial_state = await page_load.tab.call_probe("focus", "focusBegin", only=request.only)
    traversal = _FocusTraversal(page_load, initial_state["lively"])
    trap, limit_exceeded = [], False
    try:
        # Focus may start mid-page, so a second pass covers the preceding controls.
        trap = await traversal.find_trap() or await traversal.find_trap()
        if not trap and request.only is None:
            trap = await traversal.find_trap_outside_tab_order()
    except _TooManyTabStopsError:
        limit_exceeded = True
    return {
        "stops": list(traversal.stops.values()),
        "focusable": [
            focus_state["node"] for focus_state in traversal.focus_states.values() if not focus_state["dropped"]
        ],
        "trap": [traversal.focus_states[control_id]["node"] for control_id in trap],
        "modal": traversal.is_modal,
        "endless": limit_exceeded,
    }


class _FocusTraversal:
    """Tracks controls by probe id, because controls created during traversal have no snapshot node."""

    def __init__(self, page_load: PageLoad, has_live_content: bool) -> None:
        self._tab = page_load.tab
        self._has_live_content = has_live_content
        self._recording_stops = True
        self._escapable_ids: set[int] = set()
        self._visited_ids: set[int] = set()
        self.focus_states: dict[int, dict[str, Any]] = {}
        self.stops: dict[int, list[Any]] = {}
        self.is_modal = False

    async def find_trap(self) -> list[int]:
        """Try to move focus out of the page. Return the ids in the cycle that prevents it, or an empty list."""
        cycle = await self._traverse_focus(_FORWARD_KEY)
        if not cycle:
            return []
        if all(self.focus_states[control_id]["closed"] for control_id in cycle):
            return cycle
        if self._recording_stops and all(self.focus_states[control_id]["in_dialog"] for control_id in cycle):
            self.is_modal, self._recording_stops = True, False
        if not await self._traverse_focus(_BACKWARD_KEY):
            await self._traverse_focus(_BACKWARD_KEY)  # Reach the controls after the cycle from the end of the page.
            return []
        # An escape key may activate any control, which must not modify the app's data.
        async with emulate_offline(self._tab):
            return await self._try_escape_keys(cycle)

    async def find_trap_outside_tab_order(self) -> list[int]:
        """Run `find_trap` from each element that is focusable by click or script but not by Tab."""
        self._recording_stops = False
        while await self._tab.call_probe("focus", "focusLeftover"):
            focus_state = await self._read_focus_state()
            if focus_state and focus_state["id"] not in self._escapable_ids and (trap := await self.find_trap()):
                return trap
        return []

    async def _try_escape_keys(self, cycle: list[int]) -> list[int]:
        members = list(cycle)
        async for member, key in self._iter_escape_attempts(members):
            if not await self._tab.call_probe("focus", "focusReturn", id=member):
                continue
            await self._press_key(key)
            for direction in (_FORWARD_KEY, _BACKWARD_KEY):
                next_cycle = await self._traverse_focus(direction)
                if not next_cycle:
                    return []
                members += [control_id for control_id in next_cycle if control_id not in members]
                cycle = next_cycle if direction == _FORWARD_KEY else cycle
        return cycle

    async def _iter_escape_attempts(self, members: list[int]) -> AsyncIterator[tuple[int, str]]:
        """Yield each untried (member, key) pair. An attempt can extend `members` or reveal new key hints."""
        tried: set[tuple[int, str]] = set()
        while True:
            hinted_keys = parse_key_hints(await self._tab.call_probe("focus", "focusAdvice"))
            pairs = ((control_id, key) for key in ("Escape", *hinted_keys, *_STANDARD_KEYS) for control_id in members)
            attempt = next((pair for pair in pairs if pair not in tried), None)
            if attempt is None:
                return
            tried.add(attempt)
            yield attempt

    async def _traverse_focus(self, key: str) -> list[int]:
        """Press `key` until focus leaves the page or reaches an escapable control. Return the cycle, if any."""
        path: dict[int, None] = {}
        repeats: list[int] = []
        while (focus_state := await self._press_key(key)) and (
            focus_state["id"] not in self._escapable_ids or focus_state["dropped"]
        ):
            current_id = focus_state["id"]
            if self._recording_stops and current_id not in self.stops and not focus_state["frame"]:
                has_indicator = await self._check_focus_indicator(focus_state)
                on_screen = has_indicator is not False or await self._tab.call_probe("focus", "focusOnScreen")
                self.stops[current_id] = [
                    focus_state["node"],
                    focus_state["labels"],
                    has_indicator,
                    focus_state["outline"],
                    focus_state["dropped"],
                    on_screen,
                ]
            repeats = [*repeats, current_id] if current_id in path else []
            path[current_id] = None
            if len(repeats) > (_MAX_OPAQUE_FRAME_REPEAT_COUNT if focus_state["closed"] else _MAX_REPEAT_COUNT):
                self._visited_ids.update(path)
                order = list(path)
                return order[min(map(order.index, repeats)) :]
        self._escapable_ids.update(path, self._visited_ids)
        return []

    async def _check_focus_indicator(self, focus_state: dict[str, Any]) -> bool | None:
        if not focus_state["wanted"]:
            return None
        return not focus_state["dropped"] and await has_focus_indicator(self._tab, focus_state, self._has_live_content)

    async def _press_key(self, key: str) -> dict[str, Any] | None:
        await self._tab.page.keyboard.press(key)
        return await self._read_focus_state()

    async def _read_focus_state(self) -> dict[str, Any] | None:
        focus_state: dict[str, Any] | None = await self._tab.call_probe("focus", "focusRest", ms=_FOCUS_SETTLE_MS)
        if focus_state:
            self.focus_states[focus_state["id"]] = focus_state
        if len(self.focus_states) > MAX_TAB_STOP_COUNT:
            raise _TooManyTabStopsError
        return focus_state
