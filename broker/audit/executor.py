"""Model-driven walk of a site. An opinion is kept only with a visible element and its screenshot."""

from io import BytesIO
from typing import Literal
from urllib.parse import urljoin

from PIL import Image
from pydantic import BaseModel, Field

from broker.audit.model_calls import AuditModelClient
from broker.audit.network_policy import get_url_path
from broker.audit.report import AuditedPage, AuditIssue, IssueLocation, Level, WalkStep
from broker.audit.requirement import format_requirement_toml
from broker.audit.rule_checks import PageMeasurer, format_failures
from broker.audit.site import AuditSite
from broker.core.plan import Table
from broker.core.targets import parse_target
from broker.core.text import truncate
from broker.models.images import MAX_SIDE_LENGTH
from broker.models.messages import ChatTurn, wrap_untrusted
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.locate import TargetMatch, find_target_candidates
from broker.page.analysis.transcript import build_page_transcript
from broker.page.facts.elements import Roles
from broker.page.facts.navigation import Links, StepExecution
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.screenshot import Screenshot
from broker.page.scheduler import FactScheduler

STEP_JPEG_QUALITY = 40
BELOW_FOLD_JPEG_QUALITY = 60
_MAX_SCREENSHOT_HEIGHT_PX = 7500
_MAX_OPINION_COUNT = 3
_MAX_TARGET_COUNT = 100
_MAX_PAGE_TEXT_LENGTH = 6000
_MAX_SENTENCE_LENGTH = 400
_NAMED_ROLES = ("link", "button", "textbox", "searchbox", "checkbox", "radio", "tab", "menuitem", "heading", "img")
_OPINION_INSTRUCTIONS = (
    'Name an element as role "name" or text "exact words", never with CSS. Report at most three new points of '
    "friction, each citing an element of this page, with a question about the page whose answer is yes once it is "
    "repaired. No friction is a good answer: invent nothing. The measured facts are settled and already reported, "
    "so neither repeat nor dispute them."
)
_WALK_INSTRUCTIONS = (
    "You try out a web site as one of its likely visitors. At the first step infer who that is, and stay that person. "
    "At each step say what you see, score it from 1 (poor) to 5, and choose one action: click, fill (with a value) "
    f"or done. {_OPINION_INSTRUCTIONS}"
)
_BELOW_FOLD_INSTRUCTIONS = (
    f"You review the part of a web page that lies below its first screen, as the visitor named. {_OPINION_INSTRUCTIONS}"
)


class Friction(BaseModel):
    element: str
    problem: str
    fix: str
    question: str
    impact: Level
    effort: Level


class UsabilityScores(BaseModel):
    action_clarity: int = Field(ge=1, le=5)
    copy_quality: int = Field(ge=1, le=5)
    flow: int = Field(ge=1, le=5)


class FrictionList(BaseModel):
    friction: list[Friction]


class WalkDecision(FrictionList):
    persona: str
    observation: str
    scores: UsabilityScores
    action: Literal["click", "fill", "done"]
    target: str
    value: str


class WalkExecutor:
    def __init__(self, site: AuditSite, measurer: PageMeasurer, model_client: AuditModelClient) -> None:
        self._site, self._measurer, self._model_client, self._report = site, measurer, model_client, model_client.report
        self._cited: set[tuple[str, str]] = set()

    async def run_walk(self, url: str, start_page: AuditedPage) -> None:
        history: list[ChatTurn] = []
        performed_steps: list[Table] = []
        async with self._site.open_page(url, "desktop") as observation:
            for step_number in range(1, self._model_client.options.steps + 1):
                scheduler = FactScheduler(observation)
                current_url = urljoin(self._site.url, (await scheduler.run_task(iter(Links()))).url)
                if not self._site.network_policy.filter_page_urls([current_url]):
                    return
                path = get_url_path(current_url)
                screenshot = (
                    await scheduler.run_task(iter(Screenshot(format="jpeg", quality=STEP_JPEG_QUALITY)))
                ).content
                prompt = await self._build_prompt(scheduler, current_url)
                step_header = f"Step {step_number}." + (
                    f" Your last action:\n{wrap_untrusted(start_page.walk[-1].result)}" if start_page.walk else ""
                )
                request = {
                    "instructions": _WALK_INSTRUCTIONS,
                    "text": f"{step_header}\n{prompt}",
                    "images": [screenshot],
                    "history": history,
                }
                decision = await self._model_client.query_model(
                    "executor", f"{path}, step {step_number}", WalkDecision, **request
                )
                if decision is None:
                    return
                history += [ChatTurn("user", step_header), ChatTurn("assistant", decision.model_dump_json())]
                self._report.walker = self._report.walker or truncate(decision.persona, _MAX_SENTENCE_LENGTH)
                start_page.walk.append(step := _build_step(decision, path, self._site.store_screenshot(screenshot)))
                await scheduler.run_task(self._record_opinions(decision, path, start_page.path, performed_steps))
                if step_number == 1:
                    await self._review_below_fold(scheduler, current_url)
                if decision.action == "done" or step_number == self._model_client.options.steps:
                    return
                step.result = await self._perform_action(scheduler, decision, performed_steps)

    async def _build_prompt(self, scheduler: FactScheduler, url: str) -> str:
        facts = format_failures(await self._measurer.measure_page(url))
        text, targets = await scheduler.run_task(_read_page())
        reported_titles = [issue.title for issue in self._report.issues][-20:]
        parts = {
            "You are": self._report.walker,
            "The page": f"{get_url_path(url)}\n{text[:_MAX_PAGE_TEXT_LENGTH]}",
            "Its elements": "\n".join(targets[:_MAX_TARGET_COUNT]),
            "Measured facts": facts,
            "Friction already reported": "\n".join(reported_titles),
        }
        return "\n".join(f"{name}:\n{wrap_untrusted(part)}" for name, part in parts.items() if part)

    async def _review_below_fold(self, scheduler: FactScheduler, url: str) -> None:
        if screenshot := await scheduler.run_task(_capture_below_fold()):
            request = {
                "instructions": _BELOW_FOLD_INSTRUCTIONS,
                "text": await self._build_prompt(scheduler, url),
                "images": [screenshot],
            }
            if review := await self._model_client.query_model(
                "executor", f"{get_url_path(url)}, below the fold", FrictionList, **request
            ):
                await scheduler.run_task(self._record_opinions(review, get_url_path(url), get_url_path(url), []))

    async def _perform_action(
        self, scheduler: FactScheduler, decision: WalkDecision, performed_steps: list[Table]
    ) -> str:
        """Perform the action in `decision`, and describe the result for the model and the report."""
        match = await scheduler.run_task(_find_visible_target(decision.target))
        if match is None:
            return "Not done: no element that is seen has that role and name."
        page = await scheduler.run_task(iter(Snapshot()))
        # If several elements have the same name, the first is used, which requires a CSS selector.
        is_unique = len(await scheduler.run_task(find_target_candidates(page, decision.target))) == 1
        step: Table = {decision.action: decision.target if is_unique else page.build_selector(match.node)}
        step |= {"with": decision.value[:_MAX_SENTENCE_LENGTH]} if decision.action == "fill" else {}
        blocked_requests = self._site.network_policy.blocked_requests
        blocked_count = len(blocked_requests)
        if error := await scheduler.run_task(iter(StepExecution(step))):
            return f"Not done: {error}."
        performed_steps.append(step)
        if len(blocked_requests) > blocked_count:
            return (
                f"The audit held back {blocked_requests[blocked_count]}. "
                "What follows from that is not the site's fault."
            )
        return "Done."

    def _record_opinions(self, review: FrictionList, path: str, start_path: str, steps: list[Table]) -> FactTask[None]:
        """Add the valid opinions in `review` to the report. `steps` lead from `start_path` to `path`."""
        page = yield from Snapshot()
        self._report.dropped_opinions += len(review.friction[_MAX_OPINION_COUNT:])
        for friction in review.friction[:_MAX_OPINION_COUNT]:
            match = yield from _find_visible_target(friction.element)
            screenshot_path = (yield from self._site.capture_element(match.visible_node)) if match else ""
            problem, question = (
                truncate(friction.problem, _MAX_SENTENCE_LENGTH),
                truncate(friction.question, _MAX_SENTENCE_LENGTH),
            )
            if not (match and screenshot_path and problem and question):
                self._report.dropped_opinions += 1
            elif (screenshot_path, problem) not in self._cited:
                self._cited.add((screenshot_path, problem))
                issue_id, selector = f"opinion-{len(self._cited)}", page.build_selector(match.node)
                cited = truncate(friction.element)
                issue = AuditIssue(
                    id=issue_id,
                    kind="opinion",
                    title=problem,
                    fix=truncate(friction.fix, _MAX_SENTENCE_LENGTH),
                    impact=friction.impact,
                    effort=friction.effort,
                    places=[
                        IssueLocation(
                            path=path, viewport="desktop", why=cited, selector=selector, picture=screenshot_path
                        )
                    ],
                    requirement=format_requirement_toml(
                        f"audit-{issue_id}", {"rule": "judged", "question": question}, [start_path], steps
                    ),
                )
                self._report.issues.append(issue)


def _build_step(decision: WalkDecision, path: str, screenshot_path: str) -> WalkStep:
    return WalkStep(
        path=path,
        picture=screenshot_path,
        observation=truncate(decision.observation, _MAX_SENTENCE_LENGTH),
        action=decision.action,
        target="" if decision.action == "done" else truncate(decision.target, _MAX_SENTENCE_LENGTH),
        scores=decision.scores.model_dump(),
    )


def _read_page() -> FactTask[tuple[str, list[str]]]:
    page = yield from Snapshot()
    layers = get_render_layers(page)
    named_elements = (element for element in (yield from Roles()) if element.name and element.role in _NAMED_ROLES)
    targets = (
        f'{element.role} "{truncate(element.name)}"'
        for element in named_elements
        if not layers.find_concealing_style(page.nodes[element.node])
    )
    return (yield from build_page_transcript(page, page.root)), list(dict.fromkeys(targets))


def _find_visible_target(target: str) -> FactTask[TargetMatch | None]:
    try:
        if parse_target(target).kind == "css":
            return None
    except ValueError:
        return None
    matches = yield from find_target_candidates((yield from Snapshot()), target)
    return next((match for match in matches if match.hidden_cause is None), None)


def _capture_below_fold() -> FactTask[bytes | None]:
    fold = round((yield from Snapshot()).viewport.height)
    try:
        full_page = Image.open(BytesIO((yield from Screenshot(whole=True)).content))
    except IndeterminateError:
        return None
    if full_page.height < fold * 1.2:
        return None
    jpeg = BytesIO()
    width, bottom = min(full_page.width, MAX_SIDE_LENGTH), min(full_page.height, fold + _MAX_SCREENSHOT_HEIGHT_PX)
    cropped = full_page.crop((0, fold, width, bottom))
    cropped.convert("RGB").save(jpeg, "JPEG", quality=BELOW_FOLD_JPEG_QUALITY)
    return jpeg.getvalue()
