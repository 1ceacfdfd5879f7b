"""Parser invariants, shared by the property tests and the fuzzer."""

import asyncio
import json

from broker.core.targets import parse_target
from broker.core.verdict.results import UnknownReason
from broker.errors import BrokerError
from broker.page import money
from broker.page.facts.request import IndeterminateError
from broker.project.contract.lock import ContractLock, dump_lock, parse_lock
from broker.project.contract.resolve import resolve_contract
from broker.server import jsonl
from broker.session.session import Session
from tests.support import build_contract_toml, build_page_html, write_file_tree

LOCALES = ("en-AU", "de", "fr-CH", "hi", "ar-EG", "ja", "", "x-none")
REQUESTS = [
    {"id": 1, "tool": "status", "args": {"view": "full"}},
    {"id": "a", "tool": "brief", "args": {"about": "the price"}},
    {"tool": "patch", "args": {"edits": [{"path": "site/index.html", "old": "Page", "new": "Page"}]}},
    {"tool": "explain", "args": {"check": "fits"}},
    {"tool": "inspect", "args": {"path": "/", "steps": [{"click": 'button "Pay"'}], "find": "pay"}},
    {"tool": "compare", "args": {"against": "previous", "mask": ["#a"]}},
    {"tool": "receipt"},
    {"tool": "calculate", "args": {"kind": "row", "width": 320, "widths": [132, 136], "gap": 12}},
    {"tool": "calculate", "args": {"kind": "contrast", "foreground": "oklch(0.7 0.1 20)", "background": "#fff"}},
]
TARGETS = ['button "Pay A$29"', "text “Paid”", "link 'a'", r'tab "a \"b\""', '#total > [name="a"]']
AMOUNTS = ["AUD 29.00", "1.234,50 €", "US$1,299.99 USD", "₹1,23,456", "٢٩٫٥٠ د.إ", "CHF 1’234.–", "−¥3万"]


class UnavailableBrowserSource:
    observer = "none"

    async def prepare_app(self, *_):
        raise IndeterminateError(UnknownReason.BROWSER_FAILED, "there is none")

    def get_served_hashes(self):
        return {}

    async def close(self):
        pass


class RequestChecker:
    """Handles request lines as `broker serve` does, for a minimal project, and checks each reply."""

    def __init__(self, project_directory):
        write_file_tree(
            project_directory,
            {
                "broker.toml": build_contract_toml([{"rule": "fits"}]),
                "site/index.html": build_page_html("<p>Hello</p>"),
            },
        )
        self.session, self.loop = Session(project_directory, UnavailableBrowserSource()), asyncio.Runner()

    def __call__(self, line):
        reply_line = self.loop.run(jsonl.handle_request(self.session, line))
        reply = json.loads(reply_line)
        assert b"\n" not in reply_line and len(reply.keys() & {"result", "error"}) == 1
        assert reply.get("error", {}).get("code") != "internal", reply

    def close(self):
        self.loop.run(self.session.close())
        self.loop.close()


def check_target_parser(text):
    try:
        parsed = parse_target(text)
    except ValueError as error:
        assert type(error) is ValueError and str(error)
        return
    assert parsed == parse_target(f" {text}\r\n")
    assert parsed.value or parsed.kind == "role"
    if parsed.kind != "css" and "\\" not in parsed.value:
        assert parse_target(f'{parsed.role or "text"} "{parsed.value}"') == parsed


def check_amount_parser(text):
    end = 0
    for match in money.find_amounts(text, LOCALES[len(text) % len(LOCALES)]):
        assert end <= match.start < match.end <= len(text)
        assert match.value is None or match.value.is_finite()
        end = match.end
    try:
        parsed = money.parse_money(text)
    except ValueError as error:
        assert type(error) is ValueError and str(error)
        return
    assert money.parse_money(str(parsed)) == parsed


def check_contract_parser(source):
    """Assert that `source` is rejected as malformed, or that its plan round-trips through a validated lock."""
    try:
        plan = resolve_contract(source)
    except BrokerError as error:
        assert error.code == "malformed"
        return
    assert parse_lock(dump_lock(ContractLock(plan, True)), validate_values=True).plan == plan
