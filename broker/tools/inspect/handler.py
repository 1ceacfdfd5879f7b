import re
from base64 import b64encode
from typing import Any, Literal, Self

import orjson
from pydantic import Field, model_validator

from broker.core.plan import Context, Plan, format_context_name, list_state_tables, split_context_name
from broker.core.text import format_count, quote_page_text, truncate
from broker.core.validation import validate_model
from broker.errors import BrokerError
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.page.facts.screenshot import Screenshot, ScreenshotImage
from broker.page.facts.timeline import LoadHistory
from broker.project.contract.resolve import dump_state_table
from broker.project.contract.schema import StateConfig
from broker.project.secrets import find_variable_names
from broker.session.session import Session
from broker.tools.arguments import ContextArguments
from broker.tools.inspect.element_index import ElementIndex
from broker.tools.inspect.pagination import PAGE_BYTES, paginate_rows
from broker.tools.inspect.screenshots import save_screenshot
from broker.tools.inspect.search import Match, search_elements
from broker.tools.inspect.sensors import SENSORS
from broker.tools.inspect.summary import Digest, build_page_digest

MAX_SUMMARY_BYTES = 1440
"""Keeps the reply, including the JSON lines envelope, within 1,500 bytes."""
_EXTERNAL_URL = re.compile(r"[A-Za-z][\w+.-]*:|[/\\]{2}|/?\$\{")
_SCREENSHOT_MARGIN = 8
_FULL_PAGE_BYTES = PAGE_BYTES * 10


class InspectArguments(ContextArguments):
    path: str | None = Field(None, min_length=1, max_length=2000)
    steps: list[dict[str, Any]] | None = Field(None, description='As in a state: [{"click":"button \\"Pay\\""}]')
    sensor: Literal[*SENSORS] | None = None  # type: ignore[valid-type]
    page: int = Field(1, ge=1, description="Of a sensor's rows.")
    find: str | None = Field(None, min_length=1, max_length=300, description="A target, or words: pay button")
    picture: bool = Field(False, description="Of the viewport or `find`; with view full, the whole page.")

    @model_validator(mode="after")
    def _validate_query(self) -> Self:
        if self.sensor and self.find:
            raise ValueError("give 'sensor' or 'find', not both")
        if self.page > 1 and not self.sensor:
            raise ValueError("'page' needs a 'sensor'")
        return self


class InspectReply(Digest, total=False):
    context: str
    url: str
    summary: str
    rows: list[str]
    match: Match
    alternatives: list[Match]
    picture: str | dict[str, str]
    """A path from the project's folder, or `mime` and base64 `data`."""


async def handle_inspect(session: Session, args: InspectArguments) -> InspectReply:
    project_state = session.read_project_state()
    context = build_inspect_context(project_state.require_plan(), args)
    async with session.open_scheduler(project_state, context, "same_revision") as scheduler:
        reply, screenshot = await scheduler.run_task(_inspect_page(context, args))
    screenshot = screenshot and _scale_for_model(screenshot)
    if screenshot and session.inline_screenshots:
        reply["picture"] = {"mime": screenshot.media_type, "data": screenshot.base64}
    elif screenshot:
        reply["picture"] = save_screenshot(session.project.directory, screenshot)
    return reply


def _scale_for_model(screenshot: ScreenshotImage) -> ScreenshotImage:
    """An oversized image in an agent's conversation makes every later API request fail."""
    from broker.models.images import scale_to_limit

    return screenshot._replace(base64=b64encode(scale_to_limit(screenshot.content)).decode())


def build_inspect_context(plan: Plan, args: InspectArguments) -> Context:
    """Return a contract context, modified by `args`.

    `path` opens another page with the same mocks and login. `steps` without `path` are appended to the state's steps.
    """
    states = [args.state] if args.state in plan["states"] else plan["states"]
    all_contexts = [format_context_name(state, viewport) for state in states for viewport in plan["viewports"]]
    covered = {name for requirement in plan["require"].values() for name in requirement["contexts"]}
    context = args.select_contexts(plan, sorted(all_contexts, key=lambda name: name not in covered))[0]
    if args.path is None and not args.steps:
        return context
    requested_state = dump_state_table(
        validate_model(StateConfig, {"path": args.path, "steps": args.steps or []}, "bad_arguments", "args")
    )
    for path in (requested_state["path"], *(step["goto"] for step in requested_state["steps"] if "goto" in step)):
        if _EXTERNAL_URL.match(re.sub(r"[\x00-\x20]", "", path)):
            raise BrokerError(
                "bad_arguments", (f"args: '{truncate(path)}' must be a path within the app, such as /pricing.")
            )
    if undeclared_variables := set(find_variable_names(requested_state)) - set(
        find_variable_names(list_state_tables(plan))
    ):
        raise BrokerError(
            "bad_arguments",
            f"args: only variables named in the contract are substituted, not {min(undeclared_variables)}.",
        )
    state = {key: value for key, value in context.state.items() if key != "lands"}
    state |= (
        {"steps": state["steps"] + requested_state["steps"]}
        if args.path is None
        else {k: requested_state[k] for k in ("path", "steps")}
    )
    name, viewport = split_context_name(context.name)
    return Context(format_context_name(f"{name}+", viewport), state, context.viewport)


def _inspect_page(context: Context, args: InspectArguments) -> FactTask[tuple[InspectReply, ScreenshotImage | None]]:
    history = yield from LoadHistory()
    page = yield from Snapshot()
    reply = InspectReply(context=truncate(context.name, 60), url=quote_page_text(history["url"], 60))
    screenshot_request: Screenshot | None = Screenshot(whole=args.view == "full")
    if args.find:
        screenshot_request = yield from _search_element(ElementIndex(page), args.find, reply)
    elif args.sensor:
        yield from _run_sensor(ElementIndex(page), args.sensor, args, reply)
    elif not args.picture:
        remaining_bytes = MAX_SUMMARY_BYTES - len(orjson.dumps(reply))
        summary = yield from build_page_digest(ElementIndex(page, quick=args.view != "full"), history, remaining_bytes)
        reply = {**reply, **summary}
    return reply, (yield from screenshot_request) if args.picture and screenshot_request else None


def _search_element(element_index: ElementIndex, query: str, reply: InspectReply) -> FactTask[Screenshot | None]:
    search_result = yield from search_elements(element_index, query)
    if search_result.match:
        reply["match"] = search_result.match
    elif search_result.alternatives:
        reply["advice"] = "No match stands out. Take one of the alternatives, or say more."
    else:
        reply["advice"] = "Nothing is like that. Try sensor interactions, or a picture."
    if search_result.alternatives:
        reply["alternatives"] = search_result.alternatives
    if search_result.omitted_count:
        reply["left_out"] = format_count(search_result.omitted_count, "more alternative")
    if search_result.node is None:
        return Screenshot()
    return None if "hidden" in reply["match"] else Screenshot(node=search_result.node.index, margin=_SCREENSHOT_MARGIN)


def _run_sensor(
    element_index: ElementIndex, sensor: str, args: InspectArguments, reply: InspectReply
) -> FactTask[None]:
    report = yield from SENSORS[sensor](element_index)
    pages = paginate_rows(report.rows, _FULL_PAGE_BYTES if args.view == "full" else PAGE_BYTES)
    if args.page > len(pages):
        raise BrokerError("bad_arguments", f"args.page: sensor {sensor} has {format_count(len(pages), 'page')} here.")
    reply["summary"], reply["rows"] = report.summary, pages[args.page - 1]
    if remaining_row_count := sum(map(len, pages[args.page :])):
        reply["left_out"] = f"{format_count(remaining_row_count, 'more row')}, up to page {len(pages)}"
