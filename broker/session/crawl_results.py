"""Combine the results of a crawl's pages into one result for each check."""

from collections.abc import Sequence

from broker.core.hashing import compute_digest
from broker.core.plan import LOADS_RULE
from broker.core.text import format_count, truncate
from broker.core.verdict.results import (
    CheckKey,
    FindingRecord,
    Outcome,
    Result,
    UnknownReason,
    create_result,
    create_unknown_result,
    get_check_key,
)
from broker.page.crawl.links import get_route
from broker.session.crawl import CrawlResult, VisitedPage

_OUTCOMES_BY_SEVERITY: tuple[Outcome, ...] = ("fail", "unknown", "pass", "inapplicable")
_MAX_LISTED_URL_COUNT = 5


def combine_page_results(check: CheckKey, crawl: CrawlResult, shard: tuple[int, int] | None) -> Result:
    name, context_name = check
    parts = [_label_result(page, page.results[context_name][name]) for page in crawl.pages if page.results]
    if (error := crawl.error) and name == LOADS_RULE and error.reason is UnknownReason.NOT_LOADED:
        parts.append(create_result(check, "fail") | {"findings": [{"why": error.message, "cause": error.message}]})
    elif error:
        parts.append(create_unknown_result(check, error.reason, error.message))
    result = merge_results(parts or [create_result(check, "inapplicable")])
    if name == LOADS_RULE and crawl.left_out:
        result["measured"]["left_out"] = {
            reason: {"count": len(urls), "urls": [truncate(url) for url in urls[:_MAX_LISTED_URL_COUNT]]}
            for reason, urls in crawl.left_out.items()
        }
    if shard:
        # Queries are left out, because one may hold a timestamp.
        routes_digest = compute_digest(sorted({get_route(page.url) for page in crawl.pages}))
        result["measured"]["shard"] = [*shard, routes_digest]
    return result


def merge_shard_parts(parts: Sequence[Result]) -> Result:
    """Merge the results that shards gave for their own pages of one check."""
    shards = [part["measured"]["shard"] for part in parts]
    _, shard_count, routes_digest = shards[0]
    if sorted(shards) != [[number, shard_count, routes_digest] for number in range(1, shard_count + 1)]:
        message = "a shard is missing or repeated, or the shards found different pages"
        parts = [*parts, create_unknown_result(get_check_key(parts[0]), UnknownReason.NOT_RUN, message)]
    return merge_results(parts)


def merge_results(parts: Sequence[Result]) -> Result:
    """Return the worst of `parts`, with one finding for each cause, whatever the number of pages that show it."""
    worst = min(parts, key=lambda part: _OUTCOMES_BY_SEVERITY.index(part["outcome"]))
    result = worst.copy()
    findings_by_cause: dict[str, list[FindingRecord]] = {}
    for part in parts:
        for finding in part.get("findings", ()):
            findings_by_cause.setdefault(finding["cause"], []).append(finding)
    if findings_by_cause:
        findings = map(_merge_findings, findings_by_cause.values())
        result["findings"] = sorted(findings, key=lambda finding: -finding.get("page_count", 0))
    measurements = [part.get("measured", {}) for part in parts]
    measured = {key: sum(part.get(key, 0) for part in measurements) for key in ("pages", "examined", "known")}
    result["measured"] = {key: value for key, value in measured.items() if value}
    if blocked_requests := sorted({request for part in measurements for request in part.get("blocked", ())}):
        result["measured"]["blocked"] = blocked_requests
    result["measured"] |= {
        key: value for key, value in worst.get("measured", {}).items() if key in ("route", "width", "left_out")
    }
    return result


def _label_result(page: VisitedPage, result: Result) -> Result:
    url = truncate(page.url)
    labelled = result.copy()
    labelled["measured"] = result.get("measured", {}) | {"pages": 1}
    if "findings" in result:
        labelled["findings"] = [
            finding
            | {"why": finding["why"] + _describe_pages(url, 1), "route": page.route, "pages": [url], "page_count": 1}
            for finding in result["findings"]
        ]
    if result["outcome"] == "unknown":
        labelled["measured"]["route"] = page.route
        labelled["why"] = result.get("why", "") + _describe_pages(url, 1)
    return labelled


def _merge_findings(findings: list[FindingRecord]) -> FindingRecord:
    first = findings[0]
    if "pages" not in first:
        return first
    page_count = sum(finding["page_count"] for finding in findings)
    why = first["why"].removesuffix(_describe_pages(first["pages"][0], first["page_count"]))
    pages = [url for finding in findings for url in finding["pages"]][:_MAX_LISTED_URL_COUNT]
    return first | {"why": why + _describe_pages(pages[0], page_count), "pages": pages, "page_count": page_count}


def _describe_pages(url: str, page_count: int) -> str:
    return f" (on {url}" + (f" and {format_count(page_count - 1, 'other page')})" if page_count > 1 else ")")
