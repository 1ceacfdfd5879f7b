"""On-disk project state: the contract, the lock, the revision and the resulting verdict.

Imports no browser code, and imports pydantic only if the contract has changed, so that `status` and the hook start
fast.
"""

from hashlib import sha256
from pathlib import Path

from broker import __version__
from broker.core.files import CONTRACT_FILE, LOCK_FILE, STATE_DIRECTORY
from broker.core.hashing import compute_digest
from broker.core.plan import Plan, get_requirements, list_referenced_files, list_token_files
from broker.core.repository import find_worktree
from broker.core.verdict.readiness import (
    EvidenceIdentity,
    Verdict,
    VerdictInput,
    compute_verdict,
)
from broker.errors import BrokerError
from broker.project.attestations import apply_attestations
from broker.project.contract.changes import build_enforced_plan, diff_plans
from broker.project.contract.failed_additions import apply_failed_additions
from broker.project.contract.sidecar_files import merge_sidecar_files
from broker.project.state import ProjectState, compute_check_fingerprint
from broker.project.storage.journal import Journal
from broker.project.storage.lockfile import read_lock
from broker.project.storage.notes import (
    BASE_CHANGES,
    RESOLVED_PLAN,
)
from broker.project.storage.revision import Revision, compute_revision, hash_file
from broker.project.storage.source_files import is_static_app
from broker.project.storage.stranded_output import restore_stranded_output
from broker.project.storage.transaction import roll_back_unfinished_writes

MAX_CONTRACT_BYTES = 5_000_000


def find_project_directory(start_directory: Path) -> Path:
    """Return the nearest directory at or above `start_directory` that has a contract or a lock.

    A lock is sufficient, so that deleting the contract does not disable enforcement.
    """
    for directory in (start_directory.resolve(), *start_directory.resolve().parents):
        if (directory / CONTRACT_FILE).is_file() or (directory / LOCK_FILE).is_file():
            return directory
        # A linked worktree can be nested in the main one, whose contract describes another copy of the files.
        worktree = find_worktree(directory) if (directory / ".git").is_file() else None
        if worktree and worktree.is_sibling(find_worktree(directory.parent)):
            message = f"The git worktree '{directory.name}' has no {CONTRACT_FILE} here. Commit or copy it there."
            raise BrokerError("no_contract", message)
    raise BrokerError(
        "no_contract", (f"No {CONTRACT_FILE} in this directory or any parent. Run `broker init` to create one.")
    )


class Project:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self.journal = Journal(self.directory / STATE_DIRECTORY)

    @classmethod
    def find_nearest(cls, start_directory: Path) -> "Project":
        return cls(find_project_directory(start_directory))

    def read_state(self, observer: str) -> ProjectState:
        roll_back_unfinished_writes(self.directory, self.journal)
        declared_plan, malformed = self._read_declared_plan()
        lock, unapproved = read_lock(self.directory, self.journal)
        locked_plan = apply_failed_additions(self.directory, lock.plan) if lock else None
        plan = locked_plan or declared_plan
        if locked_plan and declared_plan:
            plan = build_enforced_plan(locked_plan, declared_plan)
            unapproved += [
                change.description for change in diff_plans(locked_plan, declared_plan) if not change.is_addition
            ]
        compared_digest, base_changes = self.journal.get_value(BASE_CHANGES)
        if base_changes and compared_digest == compute_digest(declared_plan):
            unapproved += base_changes
        if plan and declared_plan and not malformed and self._describe_missing_path(plan):
            # The lock references a path that has moved. Report it as an unapproved change, not as malformed.
            relocated_plan: Plan = {
                **plan,
                "settings": declared_plan["settings"],
                "states": plan["states"] | declared_plan["states"],
            }
            plan = declared_plan if self._describe_missing_path(relocated_plan) else relocated_plan
        if plan and (missing_path_message := self._describe_missing_path(plan)):
            plan, malformed = None, malformed or missing_path_message
        if plan is None:
            return ProjectState(
                declared_plan,
                lock,
                None,
                malformed,
                unapproved,
                Revision("", ""),
                EvidenceIdentity("", "", observer, ""),
            )
        if "root" in plan["settings"]["app"]:
            restore_stranded_output(self.directory, plan["settings"]["app"]["root"], self.journal)
        revision = self.get_revision(plan)
        referenced_file_hashes = {
            path: hash_file(self.directory / path) for path in [*list_referenced_files(plan), *list_token_files(plan)]
        }
        rules = {
            name: {**requirement, "contexts": sorted(requirement["contexts"])}
            for name, requirement in plan["require"].items()
        }
        contexts_digest = compute_digest([plan["states"], plan["viewports"], referenced_file_hashes])
        identity = EvidenceIdentity(
            revision.digest, compute_digest([plan["settings"], rules]), observer, contexts_digest
        )
        return ProjectState(
            declared_plan, lock, plan, malformed, unapproved, revision, identity, referenced_file_hashes
        )

    def get_revision(self, plan: Plan) -> Revision:
        return compute_revision(self.directory, plan["settings"]["app"], self.journal)

    def get_verdict(self, project_state: ProjectState) -> Verdict:
        all_requirements = get_requirements(project_state.plan) if project_state.plan else {}
        checks = [
            (name, context) for name, requirement in all_requirements.items() for context in requirement["contexts"]
        ]
        latest_attempt = self.journal.get_latest_attempt() if project_state.plan else None
        # Read after `latest_attempt`, so that no failure recorded before that attempt is missed.
        failures = self.journal.get_failures(project_state.identity.revision)
        verdict_input = VerdictInput(
            now=project_state.identity,
            checks=checks,
            advisory={name for name, requirement in all_requirements.items() if requirement["advisory"]},
            latest=latest_attempt and apply_attestations(self.journal, latest_attempt, project_state),
            failed_before={
                check for check in checks if failures and compute_check_fingerprint(project_state, check) in failures
            },
            malformed=project_state.malformed,
            unapproved=project_state.unapproved,
        )
        return compute_verdict(verdict_input)

    def _read_declared_plan(self) -> tuple[Plan | None, str]:
        try:
            with (self.directory / CONTRACT_FILE).open("rb") as file:
                source = file.read(MAX_CONTRACT_BYTES + 1)
        except FileNotFoundError:
            return None, f"{CONTRACT_FILE} does not exist."
        if len(source) > MAX_CONTRACT_BYTES:
            return None, f"{CONTRACT_FILE} is larger than {MAX_CONTRACT_BYTES:,} bytes, which is the limit."
        cache_key = f"{__version__} {sha256(source).hexdigest()}"
        stored_key, plan = self.journal.get_value(RESOLVED_PLAN)
        try:
            if cache_key != stored_key or plan is None:
                from broker.project.contract.resolve import resolve_contract

                plan = resolve_contract(source)
                self.journal.set_value(RESOLVED_PLAN, (cache_key, plan))
            plan = merge_sidecar_files(self.directory, plan)
        except BrokerError as error:
            return None, error.message
        return plan, self._describe_missing_path(plan)

    def _describe_missing_path(self, plan: Plan) -> str:
        app = plan["settings"]["app"]
        if is_static_app(app) and not (self.directory / app["root"]).is_dir():
            return f"app.root: there is no directory '{app['root']}'."
        missing_paths = [path for path in list_referenced_files(plan) if not (self.directory / path).is_file()]
        return f"The contract names the file '{missing_paths[0]}', which does not exist." if missing_paths else ""
