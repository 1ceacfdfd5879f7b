"""The default `inspect` reply: a size-limited summary of the whole page."""

import orjson
from typing_extensions import TypedDict

from broker.core.text import quote_page_text
from broker.page.facts.request import FactTask
from broker.page.facts.timeline import LoadHistoryData
from broker.tools.inspect.actions import rank_main_actions
from broker.tools.inspect.classification import classify_page_intent, detect_page_states, needs_screenshot
from broker.tools.inspect.element_index import ElementIndex, get_accessible_controls
from broker.tools.inspect.sensors import DIGEST_SENSORS
from broker.tools.inspect.structure import get_heading_level

SCREENSHOT_ADVICE = "The accessibility tree says little here; ask for a picture."
_MAX_HEADING_COUNT = 6
_TRUNCATION_LEVELS = ((6, 5, 48), (4, 5, 40), (3, 4, 32), (2, 3, 24), (1, 2, 16), (0, 1, 12))
"""`(heading count, action count, name length)` limits. The first that fits in `max_bytes` is used."""


class Digest(TypedDict, total=False):
    title: str
    intent: str
    state: list[str]
    elements: int
    outline: list[str]
    actions: list[str]
    sensors: dict[str, str]
    advice: str
    left_out: str


def build_page_digest(element_index: ElementIndex, history: LoadHistoryData, max_bytes: int) -> FactTask[Digest]:
    """Summarize the page, truncating lists and names until the JSON fits in `max_bytes`."""
    actions = yield from rank_main_actions(element_index)
    headings = element_index.get_nodes("heading")
    top_headings = sorted(sorted(headings, key=get_heading_level)[:_MAX_HEADING_COUNT], key=lambda node: node.index)
    heading_controls = dict(zip(top_headings, (yield from get_accessible_controls(top_headings)), strict=True))
    state = yield from detect_page_states(element_index, history)
    sensor_summaries = {}
    for name, sensor in DIGEST_SENSORS.items():
        sensor_summaries[name] = (yield from sensor(element_index)).summary
    is_screenshot_needed = yield from needs_screenshot(element_index)
    page_intent = classify_page_intent(element_index, history, [control for control, _ in actions])
    for max_heading_count, max_action_count, max_name_length in _TRUNCATION_LEVELS:
        listed_headings = sorted(
            sorted(top_headings, key=get_heading_level)[:max_heading_count], key=lambda node: node.index
        )
        page_digest = Digest(
            title=quote_page_text(element_index.page.title, max_name_length),
            intent=page_intent,
            state=state[: max_action_count + 1] or ["settled"],
            elements=len(element_index.page.nodes),
            outline=[
                f"h{get_heading_level(node)} {quote_page_text(heading_controls[node].name, max_name_length)}"
                for node in listed_headings
            ],
            actions=[
                element_index.format_label(control, max_name_length)
                + (f" ×{count}" if count > 1 else "")
                + (" disabled" if control.disabled else "")
                for control, count in actions[:max_action_count]
            ],
            sensors=sensor_summaries,
        )
        if is_screenshot_needed:
            page_digest["advice"] = SCREENSHOT_ADVICE
        omitted_counts = {
            "outline": len(headings) - len(listed_headings),
            "interactions": len(element_index.controls) - sum(count for _, count in actions[:max_action_count]),
        }
        if any(omitted_counts.values()):
            page_digest["left_out"] = ", ".join(
                f"{count} in sensor {sensor}" for sensor, count in omitted_counts.items() if count
            )
        if len(orjson.dumps(page_digest)) <= max_bytes:
            break
    return page_digest
