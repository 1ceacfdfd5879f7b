from typing import Any

from pydantic import Field

from broker.core.text import format_count, truncate
from broker.core.verdict.results import UnknownReason
from broker.models.answer import JudgeAnswer, decide_outcome
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.transcript import build_page_transcript
from broker.page.facts.driver import TaskDriver
from broker.page.facts.model_requests import JudgeAnswerRequest
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageArea, PageWideRule, RowScope, RuleResult

_IMAGE_TAGS = ("img", "video", "canvas")
_MIN_IMAGE_SIZE_PX = 48


class Judged(PageWideRule):
    """The model in `[judge]`, or a person with `broker attest`, answers yes to the question.

    The model reads only what a person sees. A probability of 0.60 decides either way, and less is unknown.
    """

    question: str = Field(pattern=r"\S", max_length=500, description="One question. Yes means pass.")
    may_not_apply: bool = Field(False, description="A page with nothing of the kind asked about meets the rule.")
    _has_model: bool = True

    def model_post_init(self, settings: Any, /) -> None:
        self._has_model = settings is None or "model" in settings.get("judge", {})

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        if not self._has_model:
            raise IndeterminateError(UnknownReason.NOT_TESTED, "needs a person, or a model in [judge]")
        transcripts, results = page.get_derived(_TranscriptCache), []
        for root in area.roots:
            node = None if root is page.root else root
            text = yield from transcripts.get_transcript(root, area)
            if not text:
                raise IndeterminateError(
                    UnknownReason.NOT_TESTED, "shows nothing that a model could read, so it needs a person"
                )
            request = JudgeAnswerRequest(
                self.question,
                text,
                node.index if node else None,
                tuple(excluded_node.index for excluded_node in area.excluded),
            )
            results.append(self._build_result((yield from request), node))
        worst_result = max(
            results, key=lambda result: (bool(result.findings), bool(result.indeterminate), result.examined_count)
        )
        return RuleResult(
            [finding for result in results for finding in result.findings],
            sum(result.examined_count for result in results),
            worst_result.indeterminate or area.get_unexamined_error(),
            worst_result.measured,
        )

    @property
    def row_scope(self) -> RowScope:
        return RowScope.NONE

    def describe_requirement(self) -> str:
        return f"a judge answers yes{self.scope_suffix}: {self.question}"

    def _build_result(self, answer: JudgeAnswer, node: Node | None) -> RuleResult:
        measured: dict[str, Any] = answer.model_dump(include={"judge", "probabilities", "basis"}, exclude_none=True)
        if answer.probabilities is None:
            return RuleResult(
                indeterminate=IndeterminateError(UnknownReason.NO_JUDGEMENT, answer.detail),
                examined_count=0,
                measured=measured,
            )
        outcome, reason = decide_outcome(answer)
        yes_probability, no_probability = answer.probabilities["pass"], answer.probabilities["fail"]
        if outcome == "fail":
            message = f"judged no ({no_probability:.0%}): {truncate(self.question, 200)}"
            return RuleResult([Finding(message, node, measured=measured)], measured=measured)
        if outcome == "pass":
            return RuleResult(measured=measured)
        message = f"the judge is unsure: yes {yes_probability:.0%}, no {no_probability:.0%}"
        if reason == "not_applicable":
            # Pass only with `may_not_apply`; otherwise deleting the headline would satisfy a rule about the headline.
            if self.may_not_apply:
                return RuleResult(examined_count=0, measured=measured)
            message = "the judge finds nothing of the kind asked about"
        return RuleResult(
            indeterminate=IndeterminateError(UnknownReason.JUDGE_UNSURE, message), examined_count=0, measured=measured
        )


class _TranscriptCache:
    """Caches the transcript of each subtree, so that all questions about it share one."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._tasks: dict[tuple[Node, ...], TaskDriver[str]] = {}

    def get_transcript(self, root: Node, area: PageArea) -> TaskDriver[str]:
        return self._tasks.setdefault((root, *area.excluded), TaskDriver(self._build_transcript(root, area)))

    def _build_transcript(self, root: Node, area: PageArea) -> FactTask[str]:
        return (yield from build_page_transcript(self._page, root, area.__contains__)) + _format_image_note(
            self._page, root
        )


def _format_image_note(page: Page, root: Node) -> str:
    """Return a note with the image count under `root`, for the prompt of a text-only model."""
    layers = get_render_layers(page)
    large_nodes = (
        node for node in page.get_subtree(root) if min(node.box.width, node.box.height) >= _MIN_IMAGE_SIZE_PX
    )
    image_count = sum(node.tag in _IMAGE_TAGS and not layers.find_concealing_style(node) for node in large_nodes)
    return f"\n[{format_count(image_count, 'picture')}, which this text does not describe]" if image_count else ""
