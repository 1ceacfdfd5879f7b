"""States that inherit long chains are stored once, and mean the same as their inlined form."""

import json

import pytest

from broker.core.plan import get_state, list_referenced_files
from broker.project.contract import inheritance
from broker.project.contract.changes import build_enforced_plan, diff_plans
from broker.project.contract.lock import ContractLock, DamagedLockError, dump_lock, parse_lock
from broker.project.contract.resolve import resolve_contract
from tests.support import build_contract_toml

STATES = {
    "paid": {"from": "cart", "steps": [{"click": "#pay"}], "mock": [{"url": "/a", "status": 402}]},
    "login": {
        "path": "/login",
        "steps": [{"click": "#in"}],
        "lands": "/me",
        "mock": [{"url": "/a"}, {"url": "/b", "file": "b.json"}],
    },
    "cart": {"from": "login", "color_scheme": "dark"},
}


def resolve_plan(states):
    return resolve_contract(build_contract_toml([{"rule": "fits"}], states).encode())


@pytest.fixture
def plans(monkeypatch):
    """The inlined and the linked plan of `STATES`. Later plans are linked too."""
    inlined = resolve_plan(STATES)
    monkeypatch.setattr(inheritance, "MAX_INLINED_BYTES", 0)
    return inlined, resolve_plan(STATES)


def test_inlined_lock_approves_linked_plan(plans):
    inlined, linked = plans
    assert [json.loads(dump_lock(ContractLock(plan, True)))["version"] for plan in plans] == [1, 2]
    assert diff_plans(inlined, linked) == diff_plans(linked, inlined) == []
    assert list_referenced_files(linked) == ["b.json"]
    paid = get_state(linked, "paid")
    assert (paid["path"], paid["color_scheme"], paid["redirects"]) == ("/login", "dark", True)
    assert paid["steps"] == [{"click": "#in"}, {"click": "#pay"}]
    assert [(mock["url"], mock["status"]) for mock in paid["mock"]] == [("/a", 402), ("/b", 200)]


def test_changed_base_is_unapproved_and_not_enforced(plans):
    inlined, linked = plans
    changed = resolve_plan(STATES | {"login": STATES["login"] | {"steps": []}})
    assert any(change.description.startswith("state 'paid': steps") for change in diff_plans(linked, changed))
    assert get_state(build_enforced_plan(linked, changed), "paid") == inlined["states"]["paid"]


def test_lock_with_edited_base_is_damaged(plans):
    content = dump_lock(ContractLock(plans[1], True))
    assert parse_lock(content, validate_values=True).plan == plans[1]
    with pytest.raises(DamagedLockError):
        parse_lock(content.replace(b"#in", b"#out"))


def test_lock_size_is_linear_in_contract_size():
    states = {"s0": {}} | {f"s{n}": {"from": f"s{n - 1}", "steps": [{"click": f"#a{n}"}] * 200} for n in range(1, 20)}
    states |= {f"leaf{n}": {"from": "s19"} for n in range(500)}
    plan = resolve_plan(states)
    assert len(get_state(plan, "leaf7")["steps"]) == 3800
    assert len(dump_lock(ContractLock(plan, True))) < 1_000_000
