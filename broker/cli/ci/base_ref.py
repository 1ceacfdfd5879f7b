"""Comparison of the contract with its version at a git ref.

Anyone with a shell can run `broker approve`, but cannot rewrite the base ref.
"""

from pathlib import Path

from broker.core.files import CONTRACT_FILE, LOCK_FILE
from broker.core.plan import Plan
from broker.core.repository import find_repository_root
from broker.errors import BrokerError
from broker.project.contract.changes import build_enforced_plan, diff_plans
from broker.project.contract.lock import parse_lock
from broker.project.contract.resolve import resolve_contract
from broker.project.storage.source_files import is_commit, read_committed_file


def find_changes_against_base(start_directory: Path, ref: str, current_plan: Plan) -> list[str] | None:
    """Describe every change from the plan at `ref` to `current_plan`, except additions.

    Only a reviewer can decide whether a changed value is weaker. Return None if `ref` has no contract. The contract may
    have moved, so the search goes upward from `start_directory`, as it did for the current one.
    """
    start_directory = start_directory.resolve()
    if not is_commit(start_directory, ref):
        raise BrokerError("no_such_ref", f"git cannot find the commit '{ref}'. In CI, fetch it first.")
    repository_root = find_repository_root(start_directory) or start_directory
    for directory in (start_directory, *start_directory.parents):
        if directory.is_relative_to(repository_root) and (base_plan := _read_plan_at_ref(directory, ref)):
            return [change.description for change in diff_plans(base_plan, current_plan) if not change.is_addition]
    return None


def _read_plan_at_ref(directory: Path, ref: str) -> Plan | None:
    lock, contract = read_committed_file(directory, LOCK_FILE, ref), read_committed_file(directory, CONTRACT_FILE, ref)
    try:
        locked_plan, base_declared_plan = lock and parse_lock(lock).plan, contract and resolve_contract(contract)
    except BrokerError as error:
        raise BrokerError(error.code, f"At {ref}: {error.message}") from error
    if locked_plan and base_declared_plan:
        # Sidecar files are not read at `ref`, so their settings come from the lock file.
        return build_enforced_plan(locked_plan, {**base_declared_plan, "settings": locked_plan["settings"]})
    return locked_plan or base_declared_plan or None
