"""The state of a project at one instant."""

from collections.abc import Mapping
from typing import NamedTuple

from broker.core.hashing import compute_digest
from broker.core.plan import Plan, get_context
from broker.core.verdict.readiness import (
    EvidenceIdentity,
)
from broker.core.verdict.results import CheckKey
from broker.errors import BrokerError
from broker.project.contract.lock import ContractLock
from broker.project.storage.revision import Revision


class ProjectState(NamedTuple):
    """Snapshot of the project's contract, lock and revision."""

    declared_plan: Plan | None
    """The plan resolved from `broker.toml`, or None if it cannot be resolved."""
    lock: ContractLock | None
    plan: Plan | None
    """The enforced plan: the locked plan plus any additions."""
    malformed: str
    unapproved: list[str]
    revision: Revision
    identity: EvidenceIdentity
    referenced_file_hashes: Mapping[str, str] = {}
    """Content hash of each file that the contract references, by path."""

    def require_plan(self) -> Plan:
        if self.plan is None:
            raise BrokerError("malformed", self.malformed)
        return self.plan


def compute_check_fingerprint(project_state: ProjectState, check: CheckKey) -> str:
    """Return a digest of the inputs of `check`, except the revision.

    Other requirements are excluded, so that adding one does not reset flakiness detection.
    """
    plan = project_state.require_plan()
    name, context_name = check
    requirement = plan["require"].get(name)
    rule_and_params = requirement and [requirement["rule"], requirement["params"]]
    context = get_context(plan, context_name)
    tables = [*context.state["mock"], requirement["params"] if requirement else {}]
    files = [project_state.referenced_file_hashes.get(table["file"]) for table in tables if "file" in table]
    return compute_digest([name, rule_and_params, list(context), files, project_state.identity.observer])
