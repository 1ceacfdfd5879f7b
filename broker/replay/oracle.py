"""The test oracle: checks a page with the scenario's own expressions, independently of the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from broker.core.hashing import SHORT_DIGEST_LENGTH, compute_digest
from broker.core.plan import Plan, get_context, list_covered_contexts
from broker.core.verdict.results import ENVIRONMENT_REASONS
from broker.errors import BrokerError
from broker.page.facts.request import FactRequest, IndeterminateError, Phase
from broker.replay.corpus import ORACLE_FILENAME, OracleConfig
from broker.session.session import Session


@dataclass(frozen=True)
class OracleRequest(FactRequest[list[Any]]):
    kind = "witness"
    phase = Phase.INTERACTS
    script: str
    expressions: tuple[str, ...]

    @cached_property
    def key(self) -> str:
        return f"{self.kind} {compute_digest(self.arguments)[:SHORT_DIGEST_LENGTH]}"


async def is_page_correct(session: Session, plan: Plan, oracle: OracleConfig) -> bool:
    """Return whether all `oracle` assertions hold. `plan` is the approved plan, not the current contract."""
    for context in oracle.holds:
        *assertion_results, _ = await _evaluate_expressions(session, plan, oracle, context)
        if not all(assertion_results):
            return False
    return True


async def evaluate_style_expression(session: Session, plan: Plan, oracle: OracleConfig) -> object:
    return (await _evaluate_expressions(session, plan, oracle, next(iter(oracle.holds))))[-1]


async def _evaluate_expressions(session: Session, plan: Plan, oracle: OracleConfig, context: str) -> list[Any]:
    """Return each assertion's result followed by the style expression's value, from one page load."""
    if context not in list_covered_contexts(plan):
        raise BrokerError("bad_scenario", f"{ORACLE_FILENAME}: the contract has no context '{context}'.")
    try:
        async with session.open_scheduler(
            session.read_project_state()._replace(plan=plan), get_context(plan, context)
        ) as scheduler:
            return await scheduler.run_task(
                iter(OracleRequest(oracle.script, (*oracle.holds[context], oracle.look or "null")))
            )
    except IndeterminateError as error:
        if error.reason in ENVIRONMENT_REASONS:
            raise error.to_broker_error() from error
        return [False, None]
