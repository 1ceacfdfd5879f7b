import re
from typing import Self

from pydantic import Field, model_validator

from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.locate import TargetNotFoundError
from broker.page.analysis.visibility import describe_hidden_cause
from broker.page.analysis.visible_text import (
    RenderedText,
    apply_text_transform,
    compile_phrase_pattern,
    find_visible_phrase,
    get_runs_in_visual_order,
    read_visible_text,
)
from broker.page.facts.page import Page, Snapshot, TextRun
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.timeline import MAX_MESSAGE_COUNT, TIMELINE_START, LoadHistory, NextTimelineStep, TextFingerprint
from broker.rules.base import Finding, PageWideRule, RowScope, RuleResult
from broker.rules.unread_text import get_unread_text_error

MIN_READABLE_MS = 1000


class Text(PageWideRule):
    """The text is present to a person's eyes for a second, or absent from them for all of the state's `watch`.

    Case, spacing and the kind of quotes do not matter, but it is not found inside a longer word or number.
    """

    present: str | None = Field(None, pattern=r"\S", max_length=2000, description="A phrase that must be seen.")
    absent: str | None = Field(None, pattern=r"\S", max_length=2000, description="Or one that must never be.")

    @model_validator(mode="after")
    def _validate_phrase(self) -> Self:
        if (self.present is None) == (self.absent is None):
            raise ValueError("exactly one of 'present' and 'absent' is required")
        return self

    @property
    def phrase(self) -> str:
        return self.present or self.absent or ""

    @property
    def row_scope(self) -> RowScope:
        return RowScope.ANY if self.present and not self.each else RowScope.ALL

    def describe_requirement(self) -> str:
        return f"'{self.phrase}' is {'seen' if self.present else 'never seen'}{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        visible_ms = yield from self._measure_visible_duration()
        history = yield from LoadHistory()
        page = yield from Snapshot()
        measured = {"phrase": self.phrase, "glimpsed_before_settling": visible_ms is not None}
        in_dialog = self.target is None and any(map(compile_phrase_pattern(self.phrase).search, history["dialogs"]))
        if self.present and (in_dialog or (visible_ms or 0) >= MIN_READABLE_MS):
            return RuleResult(measured=measured)
        area = yield from self.resolve_area(page)
        occurrences = yield from self._find_occurrences(page)
        if self.present:
            findings = (
                []
                if occurrences
                else [(yield from self._build_missing_finding(page, was_briefly_visible=visible_ms is not None))]
            )
        else:
            findings = [Finding(f"{quote_page_text(self.phrase)} is shown", runs[0].node) for runs in occurrences]
            if not occurrences and (in_dialog or visible_ms is not None):
                findings = [Finding(f"{quote_page_text(self.phrase)} is shown, then goes")]
        error = None if occurrences else area.get_unexamined_error() or get_unread_text_error(area, [self.phrase])
        if history.get("has_more_dialogs") and not occurrences and self.target is None:
            message = f"the page opens more than {MAX_MESSAGE_COUNT:,} different dialogs, which is the limit"
            error = IndeterminateError(UnknownReason.TOO_LARGE, message)
        return RuleResult([] if error and self.present else findings, indeterminate=error, measured=measured)

    def _measure_visible_duration(self) -> FactTask[float | None]:
        """Return the longest time in ms that the phrase was visible before the page settled, or None if never."""
        words = tuple(re.findall(r"[^\W_]+", self.phrase.lower()))
        visible_by_fingerprint: dict[str | None, bool] = {None: False}
        max_duration_ms, visible_since_ms = None, None
        step = yield from NextTimelineStep(at=TIMELINE_START)
        while step.at is not None:
            fingerprint = yield from TextFingerprint(words, at=step.at)
            if fingerprint not in visible_by_fingerprint:
                visible_by_fingerprint[fingerprint] = yield from self._is_phrase_visible(
                    (yield from Snapshot(at=step.at))
                )
            visible_since_ms = (
                (step.start_ms if visible_since_ms is None else visible_since_ms)
                if visible_by_fingerprint[fingerprint]
                else None
            )
            if visible_since_ms is not None and self.absent:
                return 0
            step = yield from NextTimelineStep(at=step.at)
            if visible_since_ms is not None:
                max_duration_ms = max(max_duration_ms or 0, step.start_ms - visible_since_ms)
                if max_duration_ms >= MIN_READABLE_MS:
                    break
        return max_duration_ms

    def _is_phrase_visible(self, page: Page) -> FactTask[bool]:
        try:
            return bool((yield from self._find_occurrences(page)))
        except TargetNotFoundError:
            return False

    def _find_occurrences(self, page: Page) -> FactTask[list[list[TextRun]]]:
        area = yield from self.resolve_area(page)
        occurrences_by_root = []
        for root in area.roots:
            occurrences_by_root.append(
                [runs for runs in (yield from find_visible_phrase(page, root, self.phrase)) if runs[0].node in area]
            )
        if self.present and self.each and not all(occurrences_by_root):
            return []
        return [runs for occurrences in occurrences_by_root for runs in occurrences]

    def _build_missing_finding(self, page: Page, was_briefly_visible: bool) -> FactTask[Finding]:
        message = f"{quote_page_text(self.phrase)} is not seen{self.scope_suffix}"
        if was_briefly_visible:
            return Finding(f"{quote_page_text(self.phrase)} shows for under a second")
        area = yield from self.resolve_area(page)
        full_text = RenderedText(
            (run, apply_text_transform(run)) for root in area.roots for run in get_runs_in_visual_order(root)
        )
        if match := compile_phrase_pattern(self.phrase).search(full_text.text):
            runs = full_text.get_runs_between(*match.span())
            for cause in (yield from read_visible_text(page, runs)).hidden_causes:
                return Finding(f"{message}: {describe_hidden_cause(page, cause)}", runs[0].node, cause)
        return Finding(message, area.roots[0] if self.target else None)
