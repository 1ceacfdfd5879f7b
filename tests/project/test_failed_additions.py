"""An addition to the contract that has failed is enforced until approval. Results are supplied, so no browser runs."""

import json
import subprocess

import pytest

from broker.core.plan import get_requirements
from broker.core.verdict.results import UnknownReason, create_result, create_unknown_result
from broker.project.attempts import approve_plan, finish_attempt, start_attempt
from broker.project.contract.sidecar_files import dump_known_findings
from broker.project.project import Project
from tests.support import build_contract_toml, write_file_tree

FITS = {"rule": "fits"}
REFUND = {"id": "refund", "rule": "text", "present": "Refunds"}
STATES = {"home": {"path": "/"}, "cart": {"path": "/cart.html"}}


def write_contract(project, requirements, states=None):
    write_file_tree(
        project.directory, {"broker.toml": build_contract_toml(requirements, states), "site/index.html": ""}
    )
    return project.read_state("")


def record_attempt(project, failing=(), reason=None):
    """Record an attempt in which the checks or requirement ids in `failing` fail, or all are unknown for `reason`."""
    state = project.read_state("")
    checks = [(name, context) for name, item in get_requirements(state.plan).items() for context in item["contexts"]]
    results = [
        create_unknown_result(check, reason)
        if reason
        else create_result(check, "fail" if check in failing or check[0] in failing else "pass")
        for check in checks
    ]
    finish_attempt(project, start_attempt(project, state), state, results, {})


def run_git(project, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=project.directory, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    approve_plan(project, write_contract(project, [FITS]).declared_plan)
    return project


@pytest.mark.parametrize("replacement", [[], [REFUND | {"present": "R"}], [REFUND | {"advisory": True}]])
def test_failed_requirement_cannot_be_weakened_until_approval(project, replacement):
    lock_content = (project.directory / "broker.lock").read_bytes()
    expected_requirement = write_contract(project, [FITS, REFUND]).plan["require"]["refund"]
    record_attempt(project, ["refund"])
    assert project.read_state("").unapproved == []
    state = write_contract(project, [FITS, *replacement])
    assert "requirement 'refund'" in state.unapproved[0]
    assert state.plan["require"]["refund"] == expected_requirement
    assert (project.directory / "broker.lock").read_bytes() == lock_content
    approve_plan(project, state.declared_plan)
    assert project.read_state("").unapproved == [] and project.read_state("").plan == state.declared_plan


@pytest.mark.parametrize(("addition", "failing"), [(REFUND, []), (REFUND | {"advisory": True}, ["refund"])])
def test_addition_that_never_blocked_can_be_removed(project, addition, failing):
    write_contract(project, [FITS, addition])
    record_attempt(project, failing)
    assert write_contract(project, [FITS]).unapproved == []


@pytest.mark.parametrize("check_id", ["fits", "loads"])
def test_failed_state_cannot_be_removed_or_redirected(project, check_id):
    write_contract(project, [FITS], STATES)
    record_attempt(project, [(check_id, "cart@phone")])
    assert "no longer covers cart@phone" in write_contract(project, [FITS]).unapproved[0]
    state = write_contract(project, [FITS], STATES | {"cart": {"path": "/"}})
    assert "state 'cart'" in state.unapproved[0] and state.plan["states"]["cart"]["path"] == "/cart.html"


def test_failures_of_several_attempts_accumulate_and_survive_journal_loss(project):
    for requirements, failing in (([REFUND], "refund"), ([REFUND, REFUND | {"id": "second"}], "second")):
        write_contract(project, [FITS, *requirements])
        record_attempt(project, [failing])
    project.journal.close()
    project.journal.path.unlink()
    assert len(write_contract(project, [FITS]).unapproved) == 2


def test_known_finding_that_failed_after_its_removal_cannot_be_restored(project):
    def write_known_findings(findings):
        write_file_tree(project.directory, {"broker.known.json": dump_known_findings(findings)})
        return project.read_state("")

    known_findings = {"fits in home@phone": ["too wide"]}
    approve_plan(project, write_known_findings(known_findings).declared_plan)
    write_known_findings({})
    record_attempt(project, ["fits"])
    assert project.read_state("").unapproved == []
    assert "accepted as known" in write_known_findings(known_findings).unapproved[0]


def test_failed_addition_applies_only_to_its_branch_and_descendants(project):
    for arguments in ("init -b main", "add -A", "commit -m base", "checkout -b feature"):
        run_git(project, *arguments.split())
    write_contract(project, [FITS, REFUND])
    record_attempt(project, ["refund"])
    for arguments in ("commit -am refund", "checkout main"):
        run_git(project, *arguments.split())
    assert project.read_state("").unapproved == []
    run_git(project, "checkout", "-b", "followup", "feature")
    assert write_contract(project, [FITS]).unapproved == ["requirement 'refund' was removed"]


@pytest.mark.parametrize("reason", [UnknownReason.APP_FAILED, UnknownReason.SERVER_DOWN, UnknownReason.BROWSER_FAILED])
def test_first_lock_is_written_only_once_the_app_has_started(tmp_path, reason):
    write_contract(project := Project(tmp_path), [FITS])
    record_attempt(project, reason=reason)
    assert write_contract(project, [REFUND]).unapproved == [] and not (tmp_path / "broker.lock").exists()
    record_attempt(project, ["refund"])
    assert list(json.loads((tmp_path / "broker.lock").read_bytes())["contract"]["require"]) == ["refund"]
