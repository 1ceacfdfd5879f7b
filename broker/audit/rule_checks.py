"""Run the measured rules on each page. No model is involved."""

from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urljoin

from broker.audit.network_policy import get_page_key, get_url_path
from broker.audit.report import AuditCheck, AuditedPage, AuditIssue, IssueLocation, Level
from broker.audit.requirement import format_requirement_toml
from broker.audit.site import AuditSite
from broker.core.text import truncate
from broker.core.verdict.results import ENVIRONMENT_REASONS
from broker.page.analysis.transcript import build_page_transcript
from broker.page.facts.navigation import Link, Links
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.screenshot import Screenshot
from broker.page.scheduler import FactScheduler
from broker.rules import load_rule_class
from broker.rules.base import RuleResult
from broker.rules.execution import group_by_cause, run_rule
from broker.session.navigation_guard import NavigationGuard

_MAX_CROPS_PER_CHECK = 2
_MAX_FACT_COUNT = 15


class AuditRuleInfo(NamedTuple):
    title: str
    fix: str
    impact: Level
    effort: Level
    viewports: tuple[str, ...] = ("desktop",)


_ALL_VIEWPORTS = ("desktop", "phone")
AUDIT_RULES = {
    "fits": AuditRuleInfo(
        "Content does not fit the screen", "Let it wrap or shrink.", "high", "medium", _ALL_VIEWPORTS
    ),
    "contrast": AuditRuleInfo(
        "Text has too little contrast", "Make the text and its background differ more.", "high", "low", _ALL_VIEWPORTS
    ),
    "target-size": AuditRuleInfo(
        "Controls are too small to hit", "Enlarge them or space them out.", "medium", "low", _ALL_VIEWPORTS
    ),
    "focus-visible": AuditRuleInfo("Keyboard focus is not seen", "Give focused controls an outline.", "medium", "low"),
    "keyboard-trap": AuditRuleInfo(
        "The keyboard gets trapped", "Let Tab or Escape leave the component.", "high", "high"
    ),
    "axe": AuditRuleInfo("Markup fails axe-core", "Correct the names, roles and structure listed.", "medium", "medium"),
}
_BROKEN_LINKS_INFO = AuditRuleInfo(
    "Links lead to pages that do not load", "Correct or remove the links.", "high", "low"
)


@dataclass
class PageMeasurement:
    page: AuditedPage
    text: str = ""
    links: list[Link] = field(default_factory=list)
    failures: list[tuple[str, IssueLocation]] = field(default_factory=list)
    """Pairs of rule name and failure location."""
    environment_error: str = ""
    """The browser or server error, if any, that prevented a measurement."""


class PageMeasurer:
    def __init__(self, site: AuditSite) -> None:
        self._site = site
        self.pages: dict[str, PageMeasurement] = {}
        self._by_page_key: dict[str, PageMeasurement] = {}

    def has_measured(self, url: str) -> bool:
        return get_page_key(url) in self._by_page_key

    async def measure_page(self, url: str) -> PageMeasurement:
        """Measure `url` once, and cache the result under both `url` and its final URL after redirects."""
        if not self.has_measured(url):
            measurement = await self._run_checks(url)
            key = get_page_key(measurement.page.path)
            self._by_page_key[get_page_key(url)] = self._by_page_key[key] = self.pages.setdefault(key, measurement)
        return self._by_page_key[get_page_key(url)]

    def build_issues(self) -> list[AuditIssue]:
        issues = []
        for rule, rule_info in {"loads": _BROKEN_LINKS_INFO, **AUDIT_RULES}.items():
            if locations := [
                location
                for measurement in self.pages.values()
                for name, location in measurement.failures
                if name == rule
            ]:
                # Any rule requires its states to load, so `fits` serves for broken links.
                keys = {"rule": rule if rule in AUDIT_RULES else "fits"}
                requirement = format_requirement_toml(f"audit-{rule}", keys, [location.path for location in locations])
                descriptions = {name: getattr(rule_info, name) for name in ("title", "fix", "impact", "effort")}
                issues.append(
                    AuditIssue(id=rule, kind="measured", places=locations, requirement=requirement, **descriptions)
                )
        return issues

    async def _run_checks(self, url: str) -> PageMeasurement:
        measurement = PageMeasurement(AuditedPage(path=get_url_path(url)))
        for viewport in _ALL_VIEWPORTS:
            rules = [rule for rule, rule_info in AUDIT_RULES.items() if viewport in rule_info.viewports]
            async with self._site.open_page(url, viewport) as observation:
                scheduler = FactScheduler(NavigationGuard(observation))
                try:
                    if viewport == "desktop":
                        await scheduler.run_task(self._capture_page(measurement))
                except IndeterminateError as error:
                    return self._record_load_error(measurement, error)
                tasks = [run_rule(load_rule_class(rule)()) for rule in rules]
                for rule, answer in zip(rules, await scheduler.run_tasks(tasks, isolate_errors=True), strict=True):
                    result = RuleResult(indeterminate=answer) if isinstance(answer, IndeterminateError) else answer
                    if result.indeterminate and result.indeterminate.reason in ENVIRONMENT_REASONS:
                        measurement.environment_error = result.indeterminate.message
                    await scheduler.run_task(self._record_result(measurement, rule, viewport, result))
        return measurement

    def _record_load_error(self, measurement: PageMeasurement, error: IndeterminateError) -> PageMeasurement:
        if error.reason in ENVIRONMENT_REASONS:
            if not self.pages:
                raise error.to_broker_error()
            measurement.environment_error = error.message
        measurement.page.problem = error.message
        if error.message.endswith(("answered 404", "answered 410", "answered 500")):
            measurement.failures.append(
                ("loads", IssueLocation(path=measurement.page.path, viewport="desktop", why=error.message))
            )
        return measurement

    def _capture_page(self, measurement: PageMeasurement) -> FactTask[None]:
        page = yield from Snapshot()
        page_links = yield from Links()
        url = urljoin(self._site.url, page_links.url)
        measurement.links = [
            link._replace(url=self._site.url_origin + link.url) if link.url.startswith("/") else link
            for link in page_links.links
        ]
        measurement.text = yield from build_page_transcript(page, page.root)
        measurement.page.path, measurement.page.title = get_url_path(url), truncate(page.title)
        measurement.page.picture = self._site.store_screenshot((yield from Screenshot(format="jpeg")).content)

    def _record_result(
        self, measurement: PageMeasurement, rule: str, viewport: str, result: RuleResult
    ) -> FactTask[None]:
        check = AuditCheck(rule=rule, viewport=viewport, outcome="pass" if result.examined_count else "inapplicable")
        measurement.page.checks.append(check)
        if not result.findings:
            if result.indeterminate:
                check.outcome, check.why = "unknown", result.indeterminate.message
            return
        check.outcome = "fail"
        page = yield from Snapshot()
        for index, (first, *others) in enumerate(group_by_cause(page, result.findings).values()):
            message = first.message + (f" (+{len(others)} alike)" if others else "")
            location = IssueLocation(path=measurement.page.path, viewport=viewport, why=message)
            if first.node:
                location.selector = page.build_selector(first.node)
                location.picture = (
                    (yield from self._site.capture_element(first.node)) if index < _MAX_CROPS_PER_CHECK else ""
                )
            measurement.failures.append((rule, location))


def format_failures(measurement: PageMeasurement) -> str:
    lines = [truncate(f"{rule} on {location.viewport}: {location.why}", 200) for rule, location in measurement.failures]
    return "\n".join(lines[:_MAX_FACT_COUNT]) or measurement.page.problem or "No measured rule fails."
