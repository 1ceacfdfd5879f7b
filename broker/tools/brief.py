from typing import Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from broker.core.plan import Plan, Requirement, list_covered_contexts, split_context_name
from broker.core.text import format_count
from broker.project.attempts import get_remaining_attempts
from broker.project.preferences.ranking import select_text_preferences
from broker.rules.execution import build_rule
from broker.session.session import Session
from broker.tools.arguments import ToolArguments
from broker.tools.patch import get_allowed_globs


class BriefArguments(ToolArguments):
    about: str | None = Field(None, max_length=300, description="Your task, to put its preferences first.")


class BriefReply(TypedDict):
    require: dict[str, str]
    viewports: dict[str, str]
    allow: list[str]
    attempts_left: int
    preferences: NotRequired[list[str]]
    """The owner's approved preferences that no check covers, most recently used first."""
    left_out: NotRequired[str]
    malformed: NotRequired[str]
    unapproved: NotRequired[list[str]]
    contract: NotRequired[dict[str, Any]]


async def handle_brief(session: Session, args: BriefArguments) -> BriefReply:
    project_state = session.read_project_state()
    plan = project_state.require_plan()
    reply = BriefReply(
        require=describe_requirements(plan),
        viewports={name: f"{size['width']}x{size['height']}" for name, size in plan["viewports"].items()},
        allow=get_allowed_globs(plan),
        attempts_left=get_remaining_attempts(session.project, plan),
    )
    preferences, omitted_count = select_text_preferences(
        session.project.journal, plan, args.about, include_all=args.view == "full"
    )
    if preferences:
        reply["preferences"] = preferences
    if omitted_count:
        reply["left_out"] = f"{format_count(omitted_count, 'more preference')}: give `about`, or view full"
    if project_state.malformed:
        reply["malformed"] = project_state.malformed
    if project_state.unapproved:
        reply["unapproved"] = project_state.unapproved
    if args.view == "full":
        reply["contract"] = dict(plan)
    return reply


def describe_requirements(plan: Plan) -> dict[str, str]:
    all_contexts = [split_context_name(name) for name in list_covered_contexts(plan)]
    return {
        name: build_rule(requirement).describe_requirement() + _format_scope(requirement, all_contexts)
        for name, requirement in plan["require"].items()
    }


def _format_scope(requirement: Requirement, all_contexts: list[tuple[str, str]]) -> str:
    """Return a suffix that lists states and viewports only if `requirement` excludes some of them."""
    covered = [split_context_name(name) for name in requirement["contexts"]]
    states, viewports = (dict.fromkeys(names) for names in zip(*covered, strict=True))
    parts = list(states) if len(states) < len({state for state, _ in all_contexts}) else []
    if len(viewports) < len({viewport for state, viewport in all_contexts if state in states}):
        parts += viewports
    parts += ["advisory"] if requirement["advisory"] else []
    return f" [{', '.join(parts)}]" if parts else ""
