"""Execute a state's steps as user input, only on visible and reachable elements."""

from contextlib import aclosing, suppress
from typing import Any

from playwright.async_api import Error

from broker.browser.chromium.isolated_world import DocumentReplacedError
from broker.browser.chromium.keyboard import type_text
from broker.browser.chromium.tab import Tab
from broker.browser.tab_group import TabGroup
from broker.browser.virtual_clock import VirtualClock
from broker.core.plan import Table
from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.locate import TargetMatch, TargetNotFoundError, locate_target
from broker.page.analysis.reachability import check_reachability
from broker.page.facts.elements import ControlHitTest, HitTestPoint
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactRequest, FactTask, IndeterminateError
from broker.page.facts.timeline import OBSERVATION_PERIOD_MS
from broker.page.scheduler import FactScheduler, Observation

_TARGETED_ACTIONS = ("click", "check", "hover", "fill", "select", "wait_for")
_DOUBLE_CLICK_MS = 100
_MAX_RELOCATION_COUNT = 3


class _StaleTargetError(Exception):
    """Scrolling to a step's target removed its element or changed its text."""


class StepExecutor:
    def __init__(self, tabs: TabGroup, clock: VirtualClock, observation: Observation, touch: bool) -> None:
        self._tabs, self._clock, self._observation, self._use_touch = tabs, clock, observation, touch
        self._last_click: tuple[Table, HitTestPoint] | None = None

    @property
    def _tab(self) -> Tab:
        return self._tabs.active_tab

    async def run_step(self, step: Table) -> None:
        """Execute `step`. Raise `TargetNotFoundError` if it cannot be performed."""
        if "follow" in step:
            with suppress(DocumentReplacedError):
                if not await self._tab.call_probe("page_links", "followLink", url=step["follow"]):
                    raise TargetNotFoundError(f"the link to {quote_page_text(step['follow'])} is missing")
            return None
        if "press" in step:
            return await self._press_key(step["press"])
        if await self._try_click_on_disabled(step):
            return None
        action = next(action for action in _TARGETED_ACTIONS if action in step)
        target, point = await self._wait_for_target(step, action)
        node = target.node.index
        if action == "fill":
            await self._fill_field(step, node)
        elif action == "select":
            if not await self._tab.call_probe("act", "choose", node=node, value=step["with"]):
                raise TargetNotFoundError(f"{step['select']} has no option {quote_page_text(step['with'])}")
        elif point and action == "hover":
            await self._tab.page.mouse.move(point.x, point.y)
        elif point and (action == "click" or not await self._tab.call_probe("act", "isChecked", node=node)):
            await self._click_point(point)
            self._last_click = step, point
        return None

    async def try_double_click(self, step: Table) -> bool:
        """Repeat the last click while its request is pending, if that request's mock has `calls = 1`.

        Return whether the click was performed.
        """
        last_click = self._last_click
        if (
            last_click is None
            or last_click[0] != step
            or not await self._clock.has_pending_single_call_after(_DOUBLE_CLICK_MS)
        ):
            return False
        await self._click_point(last_click[1])
        return True

    async def fetch(self, request: FactRequest[Any]) -> Any:
        """Return the fact for the current page, without restoring the scroll position after a reachability probe."""
        if isinstance(request, ControlHitTest):
            hit_test = await self._tab.call_probe(request.kind, **request.arguments, stay=True)
            if hit_test.get("stale"):
                raise _StaleTargetError
            return hit_test
        return await self._observation.fetch(request)

    async def _wait_for_target(self, step: Table, action: str) -> tuple[TargetMatch, HitTestPoint | None]:
        last_error: Exception = TargetNotFoundError(f"{step[action]} is missing")
        async with aclosing(self._clock.iter_changes(OBSERVATION_PERIOD_MS)) as changes:
            async for _ in changes:
                try:
                    return await self._resolve_target(step, action)
                except TargetNotFoundError as not_found_error:
                    last_error = not_found_error
                except DocumentReplacedError:
                    continue
                except IndeterminateError as error:
                    if error.reason is not UnknownReason.AMBIGUOUS_TARGET:
                        raise
                    last_error = error
        raise last_error

    async def _resolve_target(self, step: Table, action: str) -> tuple[TargetMatch, HitTestPoint | None]:
        for _ in range(_MAX_RELOCATION_COUNT):
            with suppress(_StaleTargetError):
                return await FactScheduler(self).run_task(_resolve_step_target(step, action))
        raise TargetNotFoundError(f"{step[action]} is replaced whenever it is scrolled into view")

    async def _try_click_on_disabled(self, step: Table) -> bool:
        """Repeat the last click if `step` is the same and that click disabled the control. Return whether it did."""
        last_click, self._last_click = self._last_click, None
        if (
            last_click is None
            or last_click[0] != step
            or not await self._tab.call_probe("act", "isDisabledAt", x=last_click[1].x, y=last_click[1].y)
        ):
            return False
        await self._click_point(last_click[1])
        return True

    async def _click_point(self, point: HitTestPoint) -> None:
        await (self._tab.page.touchscreen.tap if self._use_touch else self._tab.page.mouse.click)(point.x, point.y)

    async def _fill_field(self, step: Table, node: int) -> None:
        outcome = await self._tab.call_probe("act", "beginFill", node=node, value=step["with"])
        if outcome == "refused":
            raise TargetNotFoundError(f"{step['fill']} does not take that text")
        if outcome == "type":
            await (type_text(self._tab, step["with"]) if step["with"] else self._tab.page.keyboard.press("Delete"))

    async def _press_key(self, key: str) -> None:
        try:
            await self._tab.page.keyboard.press(key)
        except Error as error:
            if "Unknown key" not in error.message:
                raise
            raise TargetNotFoundError(f"there is no key '{key}'") from error


def _resolve_step_target(step: Table, action: str) -> FactTask[tuple[TargetMatch, HitTestPoint | None]]:
    page = yield from Snapshot()
    target, *_ = yield from locate_target(page, step[action], step.get("near"), each=action == "wait_for")
    if action == "wait_for":
        return target, None
    reachability = yield from check_reachability(page, target, allow_horizontal_scroll=True)
    if reachability.obstacle and (action != "hover" or reachability.point is None):
        raise TargetNotFoundError(f"{step[action]} {reachability.obstacle}")
    return target, reachability.point
