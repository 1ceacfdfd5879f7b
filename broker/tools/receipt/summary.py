"""Build the receipt fields that extend the verdict reply."""

from contextlib import suppress
from typing import Any, NotRequired, cast
from urllib.parse import urljoin, urlsplit

from broker.core.hashing import compute_digest
from broker.core.plan import LOADS_RULE, Plan, is_path_glob, list_covered_contexts
from broker.core.text import truncate
from broker.core.urls import is_same_page, matches_url_pattern
from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import UnknownReason
from broker.core.verdict.views import VerdictReply, View
from broker.page.facts.page import Page
from broker.project.attempts import find_baseline
from broker.project.project import Project
from broker.project.state import ProjectState
from broker.project.storage.revision import get_file_hashes, hash_file
from broker.session.reply import build_verdict_reply

PURPOSE = "local review, not permission to publish"
_MAX_LISTED_COUNT = 5


class ReceiptReply(VerdictReply):
    passed: list[str]
    not_tested: NotRequired[list[str]]
    attested: NotRequired[dict[str, str]]
    changed: NotRequired[list[str]]
    """Files that differ from the revision that was last ready, or else first evaluated."""
    excepted: NotRequired[dict[str, str]]
    known: NotRequired[int]
    """Findings that the owner has accepted for now."""
    design: NotRequired[dict[str, Any]]
    """How far the page is from the approved design."""
    blind_spots: NotRequired[list[str]]
    lock: str
    purpose: str


def build_receipt_reply(project: Project, project_state: ProjectState, verdict: Verdict, view: View) -> ReceiptReply:
    unmet = {result["check"] for result in verdict.results if result["outcome"] in ("fail", "unknown")}
    checked = dict.fromkeys(result["check"] for result in verdict.results)
    reply = cast(ReceiptReply, build_verdict_reply(project, project_state, verdict, view))
    reply["passed"] = [name for name in checked if name not in unmet]
    reply["lock"] = (
        "none" if project_state.lock is None else "reviewed" if project_state.lock.reviewed else "not reviewed"
    )
    reply["purpose"] = PURPOSE
    if project_state.plan is None:
        return reply
    limit = None if view == "full" else _MAX_LISTED_COUNT
    untested = (result["check"] for result in verdict.results if result.get("reason") == UnknownReason.NOT_TESTED)
    if not_tested := list(dict.fromkeys(untested)):
        reply["not_tested"] = not_tested
    attestations = ((result["check"], result.get("measured", {}).get("attested_by")) for result in verdict.results)
    if attested := {name: attester for name, attester in attestations if attester}:
        reply["attested"] = attested
    if excepted := describe_exceptions(project_state.plan):
        reply["excepted"] = excepted
    if known_count := sum(result.get("measured", {}).get("known", 0) for result in verdict.results):
        reply["known"] = known_count
    if "design" in project_state.plan["settings"] and verdict.results:
        from broker.tools.compare.drift import measure_design_drift

        if drift := measure_design_drift(project, project_state):
            reply["design"] = dict(drift)
    changed = _find_changed_files(project, project_state)
    if changed:
        reply["changed"] = _truncate_list(changed, limit)
    if coverage_gaps := _describe_coverage_gaps(project, project_state, verdict, changed, limit):
        reply["blind_spots"] = coverage_gaps
    return reply


def describe_exceptions(plan: Plan) -> dict[str, str]:
    """Return the excluded targets and the `because` text of each requirement that has an `except`."""
    params = {name: requirement["params"] for name, requirement in plan["require"].items()}
    return {
        name: f"{', '.join(rule_params['except'])}: {rule_params['because']}"
        for name, rule_params in params.items()
        if rule_params.get("except")
    }


def _find_changed_files(project: Project, project_state: ProjectState) -> list[str]:
    baseline = find_baseline(project, project_state)
    if baseline is None:
        return []
    baseline_hashes, current_hashes = baseline["files"], get_file_hashes(project.journal)
    # A change to [app] can remove an unmodified file from the revision, so hash such files directly.
    current_hashes |= {
        path: hash_file(project.directory / path)
        for path in baseline_hashes.keys() - current_hashes
        if (project.directory / path).is_file()
    }
    return sorted(
        path for path in baseline_hashes | current_hashes if baseline_hashes.get(path) != current_hashes.get(path)
    )


def _describe_coverage_gaps(
    project: Project, project_state: ProjectState, verdict: Verdict, changed: list[str], limit: int | None
) -> list[str]:
    plan = project_state.require_plan()
    snapshots = {
        name: project.journal.get_observation(project_state.revision.digest, name)
        for name in list_covered_contexts(plan)
    }
    gaps = []
    visited = {
        result["measured"]["url"]
        for result in verdict.results
        if result["check"] == LOADS_RULE and "url" in result.get("measured", {})
    }
    visited |= {state["path"] for state in plan["states"].values()}
    globs = [state["path"] for state in plan["states"].values() if is_path_glob(state["path"])]
    links = {link for snapshot in snapshots.values() if snapshot for link in _get_internal_links(Page(snapshot))}
    linked = sorted(link for link in links if not any(matches_url_pattern(link, glob) for glob in globs))
    gaps += _describe_crawl_gaps(verdict)
    if unvisited := [link for link in linked if not any(is_same_page(link, url) for url in visited)]:
        gaps.append(f"linked but not visited: {', '.join(_truncate_list(unvisited, limit))}")
    baseline = find_baseline(project, project_state)
    if changed and baseline and not globs and baseline["pages"] == compute_digest(snapshots):
        gaps.append(f"changed while no checked page did: {', '.join(_truncate_list(changed, limit))}")
    if sources := plan["settings"]["app"].get("sources"):
        gaps.append(f"the revision covers only {', '.join(sources)}")
    return gaps


def _describe_crawl_gaps(verdict: Verdict) -> list[str]:
    gaps: dict[str, None] = {}
    for result in verdict.results:
        for reason, left_out in result.get("measured", {}).get("left_out", {}).items():
            remaining_count = left_out["count"] - len(left_out["urls"])
            urls = [*left_out["urls"], *([f"and {remaining_count} more"] if remaining_count else [])]
            gaps[f"{result['state']} left out ({reason}): {', '.join(urls)}"] = None
    return list(gaps)


def _get_internal_links(page: Page) -> list[str]:
    paths = []
    for href in (node.attributes.get("href", "").strip() for node in page.nodes if node.tag == "a"):
        with suppress(ValueError):  # Skip an `href` that is not a valid URL.
            parts = urlsplit(href)
            if href and not (href.startswith("#") or parts.scheme or parts.netloc):
                paths.append(truncate(urlsplit(urljoin(page.url, href)).path))
    return paths


def _truncate_list(names: list[str], limit: int | None) -> list[str]:
    return names if limit is None or len(names) <= limit else [*names[:limit], f"and {len(names) - limit} more"]
