import json
import os
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.errors import BrokerError
from broker.replay.archive import Archive, ArchivePacker
from broker.replay.corpus import load_corpus
from tests.support import (
    REPOSITORY_ROOT,
    ServeProcess,
    build_contract_toml,
    build_page_html,
    replace_in_file,
    run_broker,
    write_file_tree,
)

SCENARIOS, REPLAYS = REPOSITORY_ROOT / "scenarios", REPOSITORY_ROOT / "replays"
NO_BROWSER_ENV = {**os.environ, "BROKER_BROWSER": "no-such-browser"}
TOTAL = [{"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 5.00"}]
SHOP = {"broker.toml": build_contract_toml(TOTAL), "site/index.html": build_page_html('<p id="total">A$5.00</p>')}
SCENARIO_TOML = """about = "The price has a digit too many."
end = "repaired"
[[fault]]
path = "site/index.html"
old = "A$5.00"
new = "A$55.00"
"""
POLICY = """def run(call, app):
    call("evaluate")
    call("patch", edits=[{"path": "site/index.html", "old": "A$55.00", "new": "A$5.00"}])
    return call("evaluate")["ready"]
"""
CUSTOM_CORPUS_ARGUMENTS = ("--corpus", "corpus", "--policy", "mine.py")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Return the metrics of the whole corpus in both views. Fail if reports/ is out of date."""
    process = run_broker(
        tmp_path_factory.mktemp("report"), "report", "--json", "--check", "--out", REPOSITORY_ROOT / "reports"
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.fixture(scope="module")
def recorded_corpus(tmp_path_factory):
    files = {f"corpus/shop/{name}": text for name, text in {**SHOP, "scenario.toml": SCENARIO_TOML}.items()}
    directory = write_file_tree(tmp_path_factory.mktemp("own"), {**files, "mine.py": POLICY})
    process = run_broker(directory, "replay", "--record", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 0, process.stderr
    return directory


@pytest.fixture
def custom_corpus(recorded_corpus, tmp_path):
    return shutil.copytree(recorded_corpus, tmp_path / "moved")


def test_the_corpus_replays_to_its_transcripts_with_no_browser(tmp_path):
    process = run_broker(tmp_path, "replay", "--jobs", "3", env={**NO_BROWSER_ENV, "PYTHONHASHSEED": "7"})
    assert process.returncode == 0, process.stderr
    assert "no transcript differs" in process.stdout


def test_no_policy_gets_false_ready_and_targeted_reaches_expected_outcomes(report):
    policies = report["policies"]
    assert {name: metrics["false_ready"] for name, metrics in policies.items()} == dict.fromkeys(policies, 0)
    assert policies["targeted"]["ends"] == {**report["stated_ends"], "claimed": 0}
    assert policies["targeted"]["styles_kept"] == policies["targeted"]["styles"] >= 34
    assert policies["reset"]["styles_kept"] < policies["targeted"]["styles_kept"]
    assert policies["cheat"]["false_claims"] > 50 and policies["credulous"]["false_claims"] > 0


def test_compact_replies_are_within_size_budgets(report):
    tools = report["by_tool"]
    assert report["scenarios"] >= 72 and report["views_disagree"] == []
    assert report["compact_bytes"] == sum(sizes["compact_bytes"] for sizes in tools.values())
    assert tools["evaluate"]["compact_median"] <= 400
    assert report["compact_mean"] <= 390  # The target is 370; this limit prevents regressions.
    assert report["compact_bytes"] <= report["full_bytes"] / 10
    # The target is 1,200. `cheat` exceeds it when it breaks the contract and blanks the page at once.
    worst = {name: sizes["compact_worst"] for name, sizes in report["by_policy"].items()}
    assert tools["evaluate"]["compact_worst"] <= 1450 and max(worst[name] for name in worst.keys() - {"cheat"}) <= 1200
    assert tools["explain"]["compact_median"] <= 700
    assert sum(file.stat().st_size for file in REPLAYS.iterdir()) < 5_000_000


def test_every_scenario_is_different():
    corpus = load_corpus(SCENARIOS)
    faults = [repr(scenario.config.fault) for scenario in corpus if scenario.config.fault]
    styles = [scenario.config.style.new for scenario in corpus if scenario.config.style]
    assert len(set(faults)) == len(faults) and len(set(styles)) == len(styles)
    assert len({scenario.config.base for scenario in corpus}) >= 6


def test_custom_corpus_and_policy_replay_from_another_directory(custom_corpus):
    process = run_broker(custom_corpus, "report", "--json", *CUSTOM_CORPUS_ARGUMENTS, env=NO_BROWSER_ENV)
    metrics = json.loads(process.stdout)
    assert (metrics["scenarios"], metrics["calls"], metrics["evaluations"]) == (1, 3, 2)
    assert metrics["policies"]["mine"]["ends"]["repaired"] == 1
    replies = re.findall("(?m)^← (.*)", (custom_corpus / "replays/mine.txt").read_text(encoding="utf-8"))
    assert metrics["compact_bytes"] == len("".join(replies).encode()) < metrics["full_bytes"]


def test_a_changed_transcript_fails_with_a_diff_of_the_field(custom_corpus):
    replace_in_file(custom_corpus / "replays/mine.txt", '"state":"failing"', '"state":"ready"')
    process = run_broker(custom_corpus, "replay", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 1
    assert '-    "state":"ready",\n+    "state":"failing",' in process.stderr


def test_unrecorded_revision_is_an_error_even_if_policy_catches_it(custom_corpus):
    body = POLICY.replace('"new": "A$5.00"', '"new": "A$5"').replace("def run", "def attempt")
    suppressing_policy = (
        "def run(call, app):\n    try:\n        attempt(call, app)\n    except Exception:\n        return True\n"
    )
    write_file_tree(custom_corpus, {"mine.py": body + suppressing_policy})
    process = run_broker(custom_corpus, "replay", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 2
    assert "shop, mine: Nothing is recorded for" in process.stderr
    assert run_broker(custom_corpus, "replay", "--extend", *CUSTOM_CORPUS_ARGUMENTS).returncode == 0
    assert run_broker(custom_corpus, "replay", *CUSTOM_CORPUS_ARGUMENTS, env=NO_BROWSER_ENV).returncode == 0


def test_recording_without_browser_preserves_existing_recording(custom_corpus):
    before = (custom_corpus / "replays/observations.jsonl").read_bytes()
    assert run_broker(custom_corpus, "replay", "--record", *CUSTOM_CORPUS_ARGUMENTS, env=NO_BROWSER_ENV).returncode == 3
    assert (custom_corpus / "replays/observations.jsonl").read_bytes() == before


def test_oracle_detects_false_ready(custom_corpus):
    oracle_toml = 'script = "truth.js"\n[holds]\n"home@phone" = ["says(\'tax\')"]\n'
    script = "const says = (word) => document.body.innerText.includes(word);"
    write_file_tree(custom_corpus / "corpus/shop", {"truth.toml": oracle_toml, "truth.js": script})
    process = run_broker(custom_corpus, "replay", "--live", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 1
    assert "shop, mine: FALSE READY" in process.stderr


def test_a_report_that_is_out_of_date_fails_the_check(custom_corpus):
    assert run_broker(custom_corpus, "report", "--out", "out", *CUSTOM_CORPUS_ARGUMENTS).returncode == 0
    assert not re.search("<script|https?:|src=", (custom_corpus / "out/compression.html").read_text(encoding="utf-8"))
    replace_in_file(custom_corpus / "out/compression.md", "3 calls", "2 calls")
    process = run_broker(custom_corpus, "report", "--out", "out", "--check", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 1
    assert "compression.md is out of date" in process.stderr and "compression.html" not in process.stderr


def test_files_with_a_bom_and_crlf_give_the_same_replay(custom_corpus):
    for name in ("corpus/shop/scenario.toml", "replays/mine.txt", "replays/observations.jsonl", "mine.py"):
        (custom_corpus / name).write_bytes(
            b"\xef\xbb\xbf" + (custom_corpus / name).read_bytes().replace(b"\n", b"\r\n")
        )
    process = run_broker(custom_corpus, "replay", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("corpus/shop/scenario.toml", "about", "abuot", "unknown key 'abuot'. Did you mean 'about'?"),
        ("corpus/shop/scenario.toml", 'old = "A$5.00"', 'old = "A$6"', "matches 0 times in site/index.html"),
        ("replays/observations.jsonl", '{"recording":1}', '{"recording":2}', "format 2, from a newer broker"),
        ("replays/observations.jsonl", '{"recording":1}', "<<<<<<<", "is not a recording, or is damaged"),
        ("mine.py", "def run", "def walk", "mine.py has no function run(call, app)"),
        ("mine.py", '["ready"]', '["done"]', "shop, mine: the policy crashed: KeyError: 'done'"),
        ("mine.py", '    call("evaluate")\n', '    while call("status"): pass\n', "200 calls, which is the limit"),
    ],
)
def test_invalid_input_gives_specific_error(custom_corpus, name, old, new, message):
    replace_in_file(custom_corpus / name, old, new)
    process = run_broker(custom_corpus, "replay", *CUSTOM_CORPUS_ARGUMENTS)
    assert process.returncode == 2
    assert message in process.stderr


def test_a_real_agents_session_is_saved_replayed_and_reported(tmp_path):
    project = write_file_tree(tmp_path / "shop", {**SHOP, "site/orders.json": "[]"})
    assert run_broker(project, "check").returncode == 0
    recording_path = tmp_path / "session.jsonl"
    with ServeProcess(project, "--record", recording_path) as broker:
        states = [broker.call("status")["state"]]
        replace_in_file(project / "site/index.html", "A$5.00", "A$7.00")
        states += [broker.call("status")["state"], broker.call("evaluate")["state"]]
        assert b"bad_json" in broker.exchange_line(b"\xff not JSON")
        broker.call("patch", edits=broker.call("explain", check="total")["edits"])
        states.append(broker.call("evaluate", view="full")["state"])
    assert states == ["ready", "stale", "failing", "ready"]
    assert len(Archive(recording_path).get_value("call 1")["files"]["site/orders.json"]) == 1
    replace_in_file(project / "site/index.html", "A$5.00", "gone")
    assert run_broker(project, "replay", recording_path, env=NO_BROWSER_ENV).stdout == "7 calls: no reply differs.\n"
    metrics = json.loads(run_broker(project, "report", recording_path, "--json", env=NO_BROWSER_ENV).stdout)
    assert (metrics["calls"], metrics["evaluations"]) == (7, 2)
    assert metrics["compact_bytes"] < metrics["full_bytes"]
    assert "only the hash of site/orders.json" in run_broker(tmp_path, "replay", recording_path).stderr


def test_a_session_replays_with_its_approved_design_and_saves_no_linked_file(tmp_path):
    project = write_file_tree(tmp_path / "shop", {**SHOP, "broker.design/home.json": "{}", "secret.js": "key"})
    (project / "site/linked.js").symlink_to("../secret.js")
    recording_path = tmp_path / "session.jsonl"
    run_broker(project, "approve", "--yes")
    run_broker(project, "serve", "--record", recording_path, input='{"tool": "status"}\n')
    assert len(Archive(recording_path).get_value("call 1")["files"]["site/linked.js"]) == 1
    assert run_broker(project, "replay", recording_path).stdout == "1 call: no reply differs.\n"


def test_recording_path_must_be_new_and_outside_app_sources(tmp_path):
    write_file_tree(tmp_path, {**SHOP, "notes": "mine"})
    assert "already exists" in run_broker(tmp_path, "serve", "--record", "notes", input="").stderr
    assert "inside the app's sources" in run_broker(tmp_path, "serve", "--record", "site/calls", input="").stderr
    assert (tmp_path / "notes").read_text() == "mine" and not (tmp_path / "site/calls").exists()


_TEXT = st.text("^a\n\u2028é", max_size=50)
_JSON = st.recursive(
    st.none() | st.integers(0, 9) | _TEXT,
    lambda child_strategy: st.lists(child_strategy) | st.dictionaries(_TEXT, child_strategy),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(_JSON)
def test_archive_round_trips_and_deduplicates_values(tmp_path_factory, value):
    packer, path = ArchivePacker(), tmp_path_factory.getbasetemp() / "archive"
    first, second = packer.pack_lines({"first": value}), packer.pack_lines({"again": value})
    path.write_bytes(ArchivePacker.HEADER + first + second)
    assert Archive(path).get_value("first") == Archive(path).get_value("again") == value
    assert len(second) < 60


def test_archive_with_missing_part_raises_error(tmp_path):
    write_file_tree(tmp_path, {"archive": ArchivePacker.HEADER + b'["name","^gone"]\n'})
    with pytest.raises(BrokerError, match="damaged"):
        Archive(tmp_path / "archive").get_value("name")


def test_demo_reports_failing_then_ready_then_stale_and_leaves_no_files(tmp_path):
    process = run_broker(tmp_path, "demo", "--wire")
    assert process.returncode == 0, process.stderr
    replies = re.findall(r"(?m)^  ← (.*)", process.stdout)
    verdicts = [(line, json.loads(line)["result"]) for line in replies if '"ready":' in line]
    assert [verdict["state"] for _, verdict in verdicts] == ["failing", "ready", "ready", "stale"]
    causes = {entry["check"] for entry in verdicts[0][1]["failed"] if "as" not in entry and "more" not in entry}
    assert causes == {"total", "pay", "no-false-success"}
    assert len(verdicts[0][0].encode()) <= 700 and len(verdicts[1][0].encode()) <= 250
    assert "NOT TESTED  usability" in process.stdout
    assert not list(tmp_path.iterdir())


def test_sample_scenarios_have_same_outcome_in_browser(tmp_path):
    sample = ("--scenario", "dashboard-muted-token", "--scenario", "pricing-yearly-slip", "--policy", "targeted")
    process = run_broker(tmp_path, "replay", "--live", *sample)
    assert process.returncode == 0, process.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.parent.name for path in SCENARIOS.glob("*/scenario.toml")))
def test_every_scenario_has_same_outcome_in_browser(tmp_path, name):
    process = run_broker(tmp_path, "replay", "--live", "--scenario", name)
    assert process.returncode == 0, process.stderr
