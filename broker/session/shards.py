"""Sharding of an evaluation by context, and merging of shard results into one verdict."""

import re
from collections.abc import Sequence
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from broker import __version__
from broker.browser.executable import RULES_VERSION
from broker.core.plan import Plan, Table, has_app_commands, is_crawled, list_covered_contexts
from broker.core.verdict.readiness import EvidenceIdentity, Verdict
from broker.core.verdict.results import MET_OUTCOMES, CheckKey, Result, get_check_key
from broker.errors import check_format_version
from broker.project.attempts import finish_attempt, start_attempt
from broker.project.state import ProjectState
from broker.session.crawl_results import merge_shard_parts
from broker.session.evaluation import Evaluation, evaluate_plan
from broker.session.session import Session

SHARD_VERSION = 1


class ShardSession(Session):
    """A session that evaluates only one shard's contexts, and its share of each crawl's pages.

    The other checks remain not run, so the shard's own verdict is never ready.
    """

    def __init__(self, start_directory: Path, shard_number: int, shard_count: int) -> None:
        super().__init__(start_directory)
        self._context_slice = slice(shard_number - 1, None, shard_count)
        self._shard = shard_number, shard_count
        self._crawl_parts: list[Result] = []

    async def run_checks(self, project_state: ProjectState) -> Evaluation:
        plan = project_state.require_plan()
        shard_contexts = set(self._get_shard_contexts(plan))
        shard_plan = plan.copy()
        shard_plan["require"] = {
            name: {
                **requirement,
                "contexts": [
                    context
                    for context in requirement["contexts"]
                    if context in shard_contexts or is_crawled(plan, context)
                ],
            }
            for name, requirement in plan["require"].items()
        }
        shard_state, is_app_prepared = (
            project_state._replace(plan=shard_plan),
            has_app_commands(plan["settings"]["app"]),
        )
        results, pages = await evaluate_plan(
            self.project.directory, shard_state, self.source, self.progress, is_app_prepared, self._shard
        )
        parts = [result for result in results if is_crawled(plan, get_check_key(result)[1])]
        self._crawl_parts = self.redactor.redact_value(parts)
        # A pass on this shard's pages is no result for the whole crawl.
        return Evaluation(
            [result for result in results if result not in parts or result["outcome"] not in MET_OUTCOMES], pages
        )

    def get_own_results(self, project_state: ProjectState, verdict: Verdict) -> list[Result]:
        shard_contexts = set(self._get_shard_contexts(project_state.require_plan()))
        own_results = [result for result in verdict.results if get_check_key(result)[1] in shard_contexts]
        return own_results + self._crawl_parts if verdict.results else []

    def _get_shard_contexts(self, plan: Plan) -> list[str]:
        return sorted(name for name in list_covered_contexts(plan) if not is_crawled(plan, name))[self._context_slice]


def dump_shard(identity: EvidenceIdentity, results: list[Result]) -> bytes:
    return orjson.dumps({"version": SHARD_VERSION, "broker": __version__, **identity._asdict(), "results": results})


def _get_rules_version(shard: Table) -> str:
    match = re.search(r"\brules (\d+)", str(shard.get("observer")))
    return match[1] if match else "unknown"


def _merge_crawl_parts(results: list[Result]) -> list[Result]:
    whole_results: list[Result] = []
    parts_by_check: dict[CheckKey, list[Result]] = {}
    for result in results:
        is_part = "shard" in result.get("measured", {})
        (parts_by_check.setdefault(get_check_key(result), []) if is_part else whole_results).append(result)
    return [*whole_results, *map(merge_shard_parts, parts_by_check.values())]


def merge_shards(session: Session, shard_paths: Sequence[Path]) -> tuple[ProjectState, list[str]]:
    """Record the results in `shard_paths` as one attempt.

    Return the resulting project state, and a note for each shard that was skipped.
    """
    project, project_state = session.project, session.read_project_state()
    if project_state.plan is None:
        return project_state, []
    attempt_number = start_attempt(project, project_state, session.base_weakenings)
    # Each machine has its own browser installation, so compare the broker and rules versions instead of `observer`.
    expected = {**project_state.identity._asdict(), "broker": __version__}
    del expected["observer"]
    results, notes = [], []
    for shard_path in shard_paths:
        try:
            shard = orjson.loads(shard_path.read_text(encoding="utf-8-sig"))
            check_format_version(shard_path.name, shard["version"], SHARD_VERSION)
            shard_results = TypeAdapter(list[Result]).validate_python(shard["results"])
        except FileNotFoundError:
            notes.append(f"{shard_path.name} is missing")
        except (ValueError, LookupError, TypeError):
            notes.append(f"{shard_path.name} is not a shard")
        else:
            if mismatched_fields := [name for name, value in expected.items() if shard.get(name) != value]:
                notes.append(f"{shard_path.name} is of another {' and '.join(mismatched_fields)}")
            elif (rules_version := _get_rules_version(shard)) != str(RULES_VERSION):
                notes.append(
                    f"{shard_path.name} was evaluated with rules version {rules_version}, not {RULES_VERSION}, "
                    "so it is not merged: run that shard again with this broker"
                )
            else:
                results += shard_results
    return finish_attempt(project, attempt_number, project_state, _merge_crawl_parts(results), {}), notes
