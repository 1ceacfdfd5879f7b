"""Run one audit: crawl the site, then run the model tiers in order."""

from statistics import fmean

from broker.audit.executor import UsabilityScores, WalkExecutor
from broker.audit.model_calls import AuditModelClient, ProgressCallback
from broker.audit.network_policy import get_page_key, get_url_path
from broker.audit.options import Options
from broker.audit.personas import review_and_summarize
from broker.audit.report import LEVELS, AuditReport
from broker.audit.rule_checks import PageMeasurer
from broker.audit.site import AuditSite
from broker.audit.triage import should_walk_page
from broker.core.redaction import get_redactor
from broker.core.text import truncate
from broker.errors import BrokerError
from broker.harness.drift import check_drift
from broker.models.errors import ModelError
from broker.models.usage import UsageLedger
from broker.page.crawl.frontier import Frontier, QueuedPage
from broker.page.facts.request import IndeterminateError


async def run_audit(
    site: AuditSite, name: str, options: Options, ledger: UsageLedger, progress: ProgressCallback
) -> AuditReport:
    options.validate_models()
    report = AuditReport(site=name, mutations_allowed=options.allow_mutations, models=_get_models_by_tier(options))
    measurer, model_client = PageMeasurer(site), AuditModelClient(options, ledger, report, progress)
    try:
        await _crawl_site(site, measurer, model_client)
        finished = True
    except ModelError as error:
        report.partial.append(f"Stopped early. {error.message}")
        finished = False
    _collect_results(report, site, measurer)
    if finished and report.models:
        try:
            await review_and_summarize(model_client, next(iter(measurer.pages.values())).text)
        except ModelError as error:
            report.partial.append(f"Stopped before the summary. {error.message}")
    report.spend = dict(ledger.tiers)
    return AuditReport.model_validate(get_redactor().redact_value(report.model_dump()))


async def _crawl_site(site: AuditSite, measurer: PageMeasurer, model_client: AuditModelClient) -> None:
    """Crawl breadth-first, following links in document order."""
    executor = WalkExecutor(site, measurer, model_client)
    frontier = Frontier(lambda url: None if site.network_policy.is_same_site(url) else "")
    queue, crawled = [QueuedPage(site.url)], set[str]()
    while (queue := queue or frontier.take_pages(1)) and len(crawled) < model_client.options.pages:
        page = queue.pop()
        url = page.url
        if not measurer.has_measured(url):
            model_client.progress(f"measuring {truncate(get_redactor().redact_text(get_url_path(url)))}")
        measurement = await measurer.measure_page(url)
        if measurement.page.problem and not crawled:
            raise BrokerError("not_loaded", f"The start page cannot be audited: {measurement.page.problem}.")
        if measurement.page.path in crawled:
            continue
        crawled.add(measurement.page.path)
        frontier.add_links(measurement.links, page)
        if (
            model_client.report.models
            and not measurement.page.problem
            and await should_walk_page(model_client, measurement)
        ):
            try:
                await executor.run_walk(url, measurement.page)
            except IndeterminateError as error:
                model_client.report.partial.append(
                    f"The walk from {measurement.page.path} ended early: {error.message}."
                )


def _collect_results(report: AuditReport, site: AuditSite, measurer: PageMeasurer) -> None:
    report.pages = [measurement.page for measurement in measurer.pages.values()]
    report.partial += [
        f"{measurement.page.path} was not fully measured: {measurement.environment_error}."
        for measurement in measurer.pages.values()
        if measurement.environment_error
    ]
    links = site.network_policy.filter_page_urls(
        [link.url for measurement in measurer.pages.values() for link in measurement.links]
    )
    report.unvisited = len({get_page_key(link) for link in links if not measurer.has_measured(link)})
    report.issues = sorted(
        measurer.build_issues() + report.issues,
        key=lambda issue: (-LEVELS.index(issue.impact), LEVELS.index(issue.effort)),
    )
    report.held_back = sorted(set(site.network_policy.blocked_requests))
    if steps := [step for page in report.pages for step in page.walk]:
        report.scores = {
            name: round(fmean(step.scores[name] for step in steps), 1) for name in UsabilityScores.model_fields
        }
        report.drift = check_drift([step.target for step in steps if step.action != "done"])


def _get_models_by_tier(options: Options) -> dict[str, str]:
    main, cheap, advisor = (
        options.model.model,
        options.effective_cheap_model.model,
        options.advisor and options.advisor.model,
    )
    tiers = {"scout": cheap, "executor": main, "advisor": advisor, "personas": main, "summary": cheap}
    return {tier: model for tier, model in tiers.items() if model}
