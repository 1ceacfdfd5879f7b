"""Run the checks of a context whose viewport is a range of widths.

Every rule runs at both ends, each in a fresh load. The layout rules also run in a window that is resized.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from broker.core.plan import LOADS_RULE, Context, Plan, get_width_context
from broker.core.verdict.results import Result, UnknownReason, create_unknown_result
from broker.page.facts.navigation import PageLinks
from broker.page.facts.request import FactRequest, IndeterminateError
from broker.page.facts.timeline import LoadHistory
from broker.page.facts.virtual_lists import VirtualLists
from broker.page.facts.widths import AtWidth, LayoutSignature, StructureSignature, WidthBreakpoints
from broker.page.scheduler import Observation, StoredWrites
from broker.rules.base import Rule
from broker.session.context_run import ContextRun, ObservationOpener, gather_or_cancel, load_and_run_rules, run_rules
from broker.session.navigation_guard import NavigationGuard
from broker.session.width_bands import (
    get_cause_key,
    get_cause_keys,
    list_initial_widths,
    list_midpoints,
    merge_width_results,
)

LAYOUT_RULES = ("fits", "overlap", "text-overflow", "reachable")
_FIRST_WIDTH_RULES = ("preserve", "manual", "judged")
_TABLET_WIDTH = 800
_MAX_SCRIPT_BREAKPOINT_COUNT = 4
_MAX_LOAD_COUNT = 24
_MAX_SIGNATURE_PROBE_COUNT = 80
_MAX_RULE_PROBE_COUNT = 200
_MAX_CONFIRMATION_COUNT = 4


async def run_context(
    open_observation: ObservationOpener,
    plan: Plan,
    context: Context,
    rules: Mapping[str, Rule],
    requests: Sequence[FactRequest[Any]] = (),
) -> ContextRun:
    """Run `rules` in `context`, whether its viewport is one width or a range."""
    if "max_width" not in context.viewport:
        return await load_and_run_rules(open_observation, context, rules, requests)
    rule_names = {name: plan["require"][name]["rule"] for name in rules if name != LOADS_RULE}
    layout_checks = [name for name, rule_name in rule_names.items() if rule_name in LAYOUT_RULES]
    first_width_checks = [name for name, rule_name in rule_names.items() if rule_name in _FIRST_WIDTH_RULES]
    return await _RangeRun(open_observation, context, rules, layout_checks).run_checks(first_width_checks, requests)


class _ResizedObservation:
    def __init__(self, observation: Observation, width: int, mute_resize: bool) -> None:
        self._observation, self._width, self._mute_resize = observation, width, mute_resize

    async def fetch(self, request: FactRequest[Any]) -> Any:
        if isinstance(request, VirtualLists):
            return []  # Scrolling a list needs a new load, so its rows are checked only at the ends of the range.
        if request.at is not None or isinstance(request, LoadHistory):
            return await self._observation.fetch(request)
        return await self._observation.fetch(AtWidth(self._width, self._mute_resize, request))


class _RangeRun:
    def __init__(
        self, open_observation: ObservationOpener, context: Context, rules: Mapping[str, Rule], layout_checks: list[str]
    ) -> None:
        self._open_observation, self._context, self._rules = open_observation, context, rules
        self._layout_rules = {name: rules[name] for name in layout_checks}
        self._first_width: int = context.viewport["width"]
        self._last_width: int = context.viewport["max_width"]
        self._results: dict[str, dict[int, Result]] = {name: {} for name in rules}
        """By requirement, then width."""
        self._structures: dict[int, object] = {}
        """The structure signature of each fresh load, by width."""

    async def run_checks(self, first_width_checks: Collection[str], requests: Sequence[FactRequest[Any]]) -> ContextRun:
        last_rules = {name: rule for name, rule in self._rules.items() if name not in first_width_checks}
        first_load = self._load_page(self._first_width, self._rules, [*requests, WidthBreakpoints()])
        last_load = self._load_page(self._last_width, last_rules, requests)
        if self._context.state["steps"]:
            # The first load sends the steps' writes, and the others reuse its responses.
            first_run, last_run = await first_load, await last_load
        else:
            first_run, last_run = await gather_or_cancel([first_load, last_load])
        *facts, breakpoints = first_run.facts
        is_loaded = not any(isinstance(fact, IndeterminateError) for fact in (breakpoints, *self._structures.values()))
        if self._layout_rules and is_loaded:
            await self._search_range(breakpoints["script"])
        results = {
            name: merge_width_results(by_width, is_continuous=name in self._layout_rules and is_loaded)
            for name, by_width in self._results.items()
        }
        for name in self._layout_rules if not is_loaded else ():
            if results[name]["outcome"] not in ("fail", "unknown"):
                results[name] = create_unknown_result(
                    (name, self._context.name), UnknownReason.NOT_EXAMINED, "the range could not be searched"
                )
        return ContextRun(results, list(map(_merge_facts, facts, last_run.facts)), first_run.snapshot)

    async def _load_page(
        self, width: int, rules: Mapping[str, Rule], requests: Sequence[FactRequest[Any]] = ()
    ) -> ContextRun:
        is_first = width == self._first_width and not self._structures
        run = await load_and_run_rules(
            self._open_observation,
            get_width_context(self._context, width),
            rules,
            [*requests, StructureSignature()],
            "none" if is_first or not self._context.state["steps"] else "same_revision",
        )
        self._structures[width] = run.facts[-1]
        for name, result in run.results.items():
            self._results[name][width] = result
        return run._replace(facts=run.facts[:-1])

    async def _search_range(self, script_breakpoints: list[int]) -> None:
        if self._structures[self._first_width] is None:
            await self._search_segment(self._first_width, self._last_width, mute_resize=False)
            return
        inner_widths = [_TABLET_WIDTH, *(width + 1 for width in script_breakpoints[:_MAX_SCRIPT_BREAKPOINT_COUNT])]
        await self._load_pages([width for width in inner_widths if self._first_width < width < self._last_width])
        loaded_results = {name: dict(by_width) for name, by_width in self._results.items()}
        if len(set(self._structures.values())) == 1:
            await self._search_segment(self._first_width, self._last_width, mute_resize=True)
        elif not await self._search_segment(self._first_width, self._last_width, mute_resize=False):
            self._results = loaded_results
            for low, high in await self._find_load_segments(script_breakpoints):
                await self._search_segment(low, high, mute_resize=True)
        await self._drop_resize_artifacts()

    async def _load_pages(self, widths: list[int]) -> None:
        new_widths = [width for width in dict.fromkeys(widths) if width not in self._structures]
        await gather_or_cancel([self._load_page(width, self._layout_rules) for width in new_widths])

    async def _find_load_segments(self, script_breakpoints: list[int]) -> list[tuple[int, int]]:
        """Split the range where a script builds another page on load."""
        first_structure = self._structures[self._first_width]
        await self._load_page(self._first_width, {})
        if self._structures[self._first_width] != first_structure:
            return [(self._first_width, self._last_width)]  # The page differs on every load.
        likely_edges = [edge for width in script_breakpoints for edge in (width, width - 1, width + 1)]
        while (midpoints := list_midpoints(self._structures)) and len(self._structures) < _MAX_LOAD_COUNT:
            widths = sorted(self._structures)
            gaps = [(low, high) for low, high in pairwise(widths) if (low + high) // 2 in midpoints]
            await self._load_pages(
                [next((edge for edge in likely_edges if low < edge < high), (low + high) // 2) for low, high in gaps]
            )
        widths = sorted(self._structures)
        starts = [
            widths[0],
            *(high for low, high in pairwise(widths) if self._structures[low] != self._structures[high]),
        ]
        return [(start, end - 1) for start, end in pairwise([*starts, self._last_width + 1])]

    async def _search_segment(self, low: int, high: int, mute_resize: bool) -> bool:
        """Probe a page that is loaded at `low`. Return False if resizing gives another page than a fresh load does."""
        if all(width in self._structures for width in range(low, high + 1)):
            return True
        stored_writes: StoredWrites = "same_revision" if self._context.state["steps"] else "none"
        async with self._open_observation(get_width_context(self._context, low), stored_writes) as observation:
            guard = NavigationGuard(observation)

            async def probe_width(width: int, rules: Mapping[str, Rule], request: FactRequest[Any]) -> Any:
                run = await run_rules(
                    _ResizedObservation(guard, width, mute_resize), self._context.name, rules, [request]
                )
                for name, result in run.results.items():
                    self._results[name].setdefault(width, result)
                return None if isinstance(run.facts[0], IndeterminateError) else run.facts[0]

            def list_missing_rules(width: int) -> dict[str, Rule]:
                return {name: rule for name, rule in self._layout_rules.items() if width not in self._results[name]}

            breakpoints = await probe_width(low, list_missing_rules(low), WidthBreakpoints()) or {
                "media": [],
                "script": [],
            }
            loaded_widths = [width for width in self._structures if low <= width <= high]
            widths = list_initial_widths(
                low, high, [*breakpoints["media"], *([] if mute_resize else breakpoints["script"])]
            )
            layouts = {}
            for width in sorted({*widths, *loaded_widths}):
                layouts[width] = await probe_width(width, list_missing_rules(width), LayoutSignature())
                is_compared = not mute_resize and self._structures.get(width) is not None
                if is_compared and await probe_width(width, {}, StructureSignature()) != self._structures[width]:
                    return False
            # A container query or a grid changes at a width that no style sheet states, so it is searched for.
            while (midpoints := list_midpoints(layouts)) and len(layouts) < len(widths) + _MAX_SIGNATURE_PROBE_COUNT:
                for width in midpoints:
                    layouts[width] = await probe_width(width, {}, LayoutSignature())
            for narrow, wide in pairwise(sorted(layouts)):
                for width in (narrow, wide) if layouts[narrow] != layouts[wide] else ():
                    if rules := list_missing_rules(width):
                        await probe_width(width, rules, LayoutSignature())
            for _ in range(_MAX_RULE_PROBE_COUNT):
                if not (rules_by_width := self._find_band_edges(low, high)):
                    break
                await probe_width(min(rules_by_width), rules_by_width[min(rules_by_width)], LayoutSignature())
        return True

    def _find_band_edges(self, low: int, high: int) -> dict[int, dict[str, Rule]]:
        """Return the widths to probe next, between widths with different causes, and the rules to run at each."""
        rules_by_width: dict[int, dict[str, Rule]] = {}
        for name, rule in self._layout_rules.items():
            causes = {
                width: get_cause_keys(result) for width, result in self._results[name].items() if low <= width <= high
            }
            for width in list_midpoints(causes):
                rules_by_width.setdefault(width, {})[name] = rule
        return rules_by_width

    async def _drop_resize_artifacts(self) -> None:
        """Remove the causes that a fresh load does not show, such as a chart that keeps the size of a wider window."""
        for _ in range(_MAX_CONFIRMATION_COUNT):
            if not (unconfirmed := self._list_unconfirmed_causes()):
                return
            widths = next(iter(unconfirmed.values()))
            width = widths[len(widths) // 2]
            resized_keys = {
                name: get_cause_keys(by_width[width]) for name, by_width in self._results.items() if width in by_width
            }
            await self._load_page(width, self._layout_rules)
            for name, keys in resized_keys.items():
                if (loaded_result := self._results[name][width])["outcome"] != "unknown":
                    self._remove_causes(
                        name, {key for key in keys - get_cause_keys(loaded_result) if (name, key) in unconfirmed}
                    )

    def _list_unconfirmed_causes(self) -> dict[tuple[str, str], list[int]]:
        widths_by_cause: dict[tuple[str, str], list[int]] = {}
        for name in self._layout_rules:
            for width, result in sorted(self._results[name].items()):
                for key in sorted(get_cause_keys(result)):
                    widths_by_cause.setdefault((name, key), []).append(width)
        return {
            cause: widths for cause, widths in widths_by_cause.items() if self._structures.keys().isdisjoint(widths)
        }

    def _remove_causes(self, name: str, keys: Collection[str]) -> None:
        for width, result in self._results[name].items():
            if not get_cause_keys(result).isdisjoint(keys):
                cleaned = self._results[name][width] = result.copy()
                cleaned["findings"] = [finding for finding in result["findings"] if get_cause_key(finding) not in keys]
                if not cleaned["findings"]:
                    del cleaned["findings"]
                    cleaned["outcome"] = "pass"


def _merge_facts(first: Any, last: Any) -> Any:
    """A narrow and a wide layout may render different links."""
    if isinstance(first, PageLinks) and isinstance(last, PageLinks):
        return first._replace(links=list(dict.fromkeys([*first.links, *last.links])))
    return first
