"""The plan: the resolved contract as plain JSON, stored in the lock and read by all later stages."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

LOADS_RULE = "loads"
Table = dict[str, Any]
DEFAULT_WIDTH_RANGE: Table = {"width": 320, "max_width": 1440, "height": 800}
"""The viewport of `broker init` and of `broker check PAGE`."""


class Requirement(TypedDict):
    rule: str
    params: Table
    advisory: bool
    contexts: list[str]


class Plan(TypedDict):
    settings: dict[str, Table]
    """The contract's singleton tables, such as `app` and `repair`."""
    viewports: dict[str, Table]
    states: dict[str, Table]
    require: dict[str, Requirement]
    bases: NotRequired[dict[str, Table]]
    """In a large contract, the inherited steps and mocks by digest. A state's `base` key refers to one."""


class Context(NamedTuple):
    """One state at one viewport."""

    name: str
    state: Table
    viewport: Table


def format_context_name(state: str, viewport: str) -> str:
    return f"{state}@{viewport}"


def split_context_name(name: str) -> tuple[str, str]:
    state, _, viewport = name.partition("@")
    return state, viewport


def get_context(plan: Plan, name: str) -> Context:
    """For a state whose path is a glob, this is the page at the glob's literal prefix, and `pattern` is the glob."""
    state, viewport = split_context_name(name)
    table = get_state(plan, state)
    if is_path_glob(table["path"]):
        # A mock serves whichever pages ask for it, so no page has to.
        mocks = [mock | {"optional": True} for mock in table["mock"]]
        table = table | {"pattern": table["path"], "lands": "**", "mock": mocks}
        table["path"] = re.split(r"[*{]", table["path"])[0].rpartition("/")[0] + "/"
    return Context(name, table, plan["viewports"][viewport])


def get_page_context(context: Context, route: Sequence[str]) -> Context:
    """Return the crawled `context` for one page, which is reached by loading `route[0]` and following the rest."""
    steps = [*({"follow": url} for url in route[1:]), *context.state["steps"]]
    return context._replace(state=context.state | {"path": route[0], "steps": steps})


def get_width_context(context: Context, width: int) -> Context:
    """Return `context` with a viewport that is exactly `width` px wide."""
    viewport = {key: value for key, value in context.viewport.items() if key != "max_width"}
    return context._replace(viewport=viewport | {"width": width})


def get_finding_context(context: Context, finding: Mapping[str, Any]) -> Context:
    """Return `context` at the first page and width at which `finding` occurs."""
    context = get_page_context(context, finding["route"]) if "route" in finding else context
    return get_width_context(context, finding["widths"][0][0]) if "widths" in finding else context


def is_path_glob(path: str) -> bool:
    return "*" in path.partition("?")[0]


def is_crawled(plan: Plan, context_name: str) -> bool:
    return is_path_glob(plan["states"][split_context_name(context_name)[0]]["path"])


def get_state(plan: Plan, name: str) -> Table:
    return expand_state(plan["states"][name], plan.get("bases", {}))


def expand_state(state: Table, bases: dict[str, Table]) -> Table:
    """Return `state` with the steps and mocks that it inherits from `bases`. A state's mock overrides its base's."""
    if "base" not in state:
        return state
    chain = [state]
    while "base" in chain[-1]:
        chain.append(bases[chain[-1]["base"]])
    steps: list[Table] = []
    mocks: list[Table] = []
    overridden_keys: set[tuple[str, str | None]] = set()
    for table in chain:
        steps[:0] = table["steps"]
        mocks += (mock for mock in table["mock"] if (mock["url"], mock.get("method")) not in overridden_keys)
        overridden_keys.update((mock["url"], mock.get("method")) for mock in table["mock"])
    return {key: value for key, value in state.items() if key != "base"} | {"steps": steps, "mock": mocks}


def list_covered_contexts(plan: Plan) -> list[str]:
    return list(dict.fromkeys(name for requirement in plan["require"].values() for name in requirement["contexts"]))


def get_requirements(plan: Plan) -> dict[str, Requirement]:
    """Return the implicit `loads` requirement, which covers every context, followed by those of `plan`."""
    implicit = Requirement(rule=LOADS_RULE, params={}, advisory=False, contexts=list_covered_contexts(plan))
    return {LOADS_RULE: implicit, **plan["require"]}


def list_state_tables(plan: Plan) -> list[Table]:
    """Return the states of `plan` and, once each, the bases that they refer to."""
    tables, unvisited_bases = list(plan["states"].values()), dict(plan.get("bases", {}))
    for table in tables:
        if base := unvisited_bases.pop(table.get("base", ""), None):
            tables.append(base)
    return tables


def list_referenced_files(plan: Plan) -> list[str]:
    """Return the mock and login files, which affect a context but may be outside the revision."""
    mock_files = {mock["file"] for state in list_state_tables(plan) for mock in state["mock"] if "file" in mock}
    return sorted(mock_files.union(list_login_files(plan)))


def list_login_files(plan: Plan) -> list[str]:
    return [state["storage"] for state in plan["states"].values() if "storage" in state]


def list_token_files(plan: Plan) -> list[str]:
    """Return the files that token rules read. Unlike `list_referenced_files`, they may be missing or patched."""
    token_params = (
        requirement["params"] for requirement in plan["require"].values() if requirement["rule"].startswith("tokens.")
    )
    return sorted({params["file"] for params in token_params if "file" in params})


def has_app_commands(app: Table) -> bool:
    return "start" in app or "build" in app


def is_external_server(app: Table) -> bool:
    """Return whether the broker does not start the server, so its pages may not match the project's files."""
    return "url" in app and "start" not in app


def format_known_findings_key(name: str, context: str) -> str:
    """Return the key of the check (`name`, `context`) in the plan's `known` table."""
    return f"{name} in {context}"
