"""Evaluate every check of the plan, with contexts running concurrently."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from broker.core.plan import (
    Context,
    Plan,
    format_known_findings_key,
    get_context,
    get_requirements,
    is_crawled,
    split_context_name,
)
from broker.core.redaction import get_redactor
from broker.core.text import truncate
from broker.core.verdict.results import Result, create_unknown_result
from broker.page.facts.request import IndeterminateError
from broker.page.scheduler import FactSource
from broker.project.state import ProjectState
from broker.rules.base import Rule
from broker.rules.execution import build_rule
from broker.rules.known_findings import KnownFindingsFilter
from broker.session.context_run import ObservationOpener, gather_or_cancel
from broker.session.crawl import Crawler, group_crawled_contexts
from broker.session.crawl_results import combine_page_results
from broker.session.width_range import run_context

EvaluationProgressCallback = Callable[[int, int, str], None]
"""Takes the completed context count, the total context count and the name of the last completed context."""


class Evaluation(NamedTuple):
    results: list[Result]
    pages: dict[str, object]
    """Each context's settled snapshot, as JSON."""


def build_indeterminate_evaluation(plan: Plan, error: IndeterminateError) -> Evaluation:
    checks = [
        (name, context) for name, requirement in get_requirements(plan).items() for context in requirement["contexts"]
    ]
    return Evaluation([create_unknown_result(check, error.reason, error.message) for check in checks], {})


async def evaluate_plan(
    project_directory: Path,
    project_state: ProjectState,
    source: FactSource,
    progress: EvaluationProgressCallback | None = None,
    is_app_prepared: bool = False,
    shard: tuple[int, int] | None = None,
) -> Evaluation:
    """With `shard`, a number and a count, each crawl checks only that share of its pages."""
    plan = project_state.require_plan()
    rules_by_context: dict[str, dict[str, Rule]] = {}
    for name, requirement in get_requirements(plan).items():
        rule = build_rule(requirement, plan["settings"])
        for context in requirement["contexts"]:
            known_findings = (
                plan["settings"].get("known", {}).get(format_known_findings_key(name, context))
                if name in plan["require"]
                else None
            )
            is_range = "max_width" in plan["viewports"][split_context_name(context)[1]]
            rules_by_context.setdefault(context, {})[name] = (
                KnownFindingsFilter(rule=rule, known=known_findings, ignore_lengths=is_range)
                if known_findings
                else rule
            )
    try:
        if not is_app_prepared:
            await source.prepare_app(project_directory, plan, project_state.revision.digest)
    except IndeterminateError as error:
        return build_indeterminate_evaluation(plan, error)
    return await run_all_contexts(source.observe_context, plan, rules_by_context, progress, shard)


async def run_all_contexts(
    open_observation: ObservationOpener,
    plan: Plan,
    rules_by_context: Mapping[str, Mapping[str, Rule]],
    progress: EvaluationProgressCallback | None = None,
    shard: tuple[int, int] | None = None,
) -> Evaluation:
    pages: dict[str, object] = {}
    single_contexts = [name for name in rules_by_context if not is_crawled(plan, name)]
    crawled_contexts = group_crawled_contexts(plan, rules_by_context)
    completed_count, total_count = 0, len(single_contexts) + len(crawled_contexts)

    def report_progress(name: str, new_count: int = 0) -> None:
        nonlocal completed_count, total_count
        completed_count, total_count = completed_count + 1, total_count + new_count
        if progress:
            progress(completed_count, total_count, name)

    async def evaluate_context(name: str) -> list[Result]:
        run = await run_context(open_observation, plan, get_context(plan, name), rules_by_context[name])
        if run.snapshot:
            pages[name] = run.snapshot
        report_progress(name)
        return list(run.results.values())

    async def evaluate_crawl(contexts: list[Context]) -> list[Result]:
        crawler = Crawler(open_observation, plan, contexts, rules_by_context, shard)
        crawler.on_page = lambda url: report_progress(truncate(get_redactor().redact_text(url)), new_count=1)
        crawl = await crawler.crawl_pages()
        pages.update(crawl.first_snapshots)
        report_progress(contexts[0].name)
        checks = [(name, context.name) for context in contexts for name in rules_by_context[context.name]]
        return [combine_page_results(check, crawl, shard) for check in checks]

    jobs = [
        *map(evaluate_context, single_contexts),
        *map(evaluate_crawl, crawled_contexts),
    ]
    return Evaluation([result for results in await gather_or_cancel(jobs) for result in results], pages)
