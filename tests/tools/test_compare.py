import json
import shutil
from pathlib import Path

import pytest

from broker.session.session import Session
from broker.tools.compare.drift import measure_design_drift
from tests.support import ServeProcess, build_contract_toml, replace_in_file, run_broker, write_file_tree

CHECKOUT_HTML = (Path(__file__).parents[1] / "design_pages/checkout.html").read_text(encoding="utf-8")
TOTAL_REQUIREMENT = {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00"}
PRESERVE_REQUIREMENTS = [{"id": "card", "rule": "preserve", "target": "#payment"}, {"id": "page", "rule": "preserve"}]
BANNER_EDIT = ("<nav>", '<div style="height:40px"></div><nav>')


@pytest.fixture(scope="module")
def approved_project(tmp_path_factory):
    project_directory = write_file_tree(
        tmp_path_factory.mktemp("design"),
        {"broker.toml": build_contract_toml(PRESERVE_REQUIREMENTS), "site/index.html": CHECKOUT_HTML},
    )
    process = run_broker(project_directory, "approve", "--design", "--yes")
    assert process.returncode == 0, process.stderr
    return project_directory


@pytest.fixture
def project(approved_project, tmp_path):
    """A copy of the approved project without `.broker/`, like a fresh clone."""
    return shutil.copytree(approved_project, tmp_path / "clone", ignore=shutil.ignore_patterns(".broker"))


def get_change_descriptions(reply, key="unexpected"):
    return [line["what"] for line in reply.get(key, [])]


def evaluate_checks(broker):
    return {result["check"]: result for result in broker.call("evaluate", view="full")["results"]}


def get_design_path(project):
    return next((project / "broker.design").glob("*.json"))


def test_changes_are_reported_as_text_and_html(project):
    with ServeProcess(project) as broker:
        replace_in_file(project / "site/index.html", "A$29", "A$290 &lt;script&gt;")
        replace_in_file(project / "site/index.html", *BANNER_EDIT)
        reply = broker.call("compare", html=True, mask="#nothing")
        assert (reply["verdict"], reply["against"]) == ("UNEXPECTED_CHANGE", "design")
        assert get_change_descriptions(reply)[0] == "#total: «A$29» → «A$290 <script>»"
        assert get_change_descriptions(reply)[-1].startswith("nav moved 40 px down, ")
        assert reply["notes"] == ["#nothing matches nothing"]
        page = (project / reply["html"]).read_text(encoding="utf-8")
        assert page.count("data:image/png") == 3 and "<script" not in page
        (project / "site/index.html").unlink()
        assert broker.call("compare")["verdict"] == "LAYOUT_BROKEN"


def test_preserve_allows_target_shift_and_checks_pseudo_states(project):
    with ServeProcess(project) as broker:
        assert broker.call("evaluate")["ready"]
        replace_in_file(project / "site/index.html", *BANNER_EDIT)
        check_results = evaluate_checks(broker)
        assert (check_results["card"]["outcome"], check_results["card"]["measured"]["moved_px"]) == ("pass", 40)
        assert check_results["page"]["outcome"] == "fail"
        session = Session(project)
        drift = measure_design_drift(session.project, session.read_project_state())
        session.project.journal.close()
        assert drift["moved_px"] == 40 and 0 < drift["changed"] <= drift["of"]
        replace_in_file(project / "site/index.html", "3px solid #f59e0b", "1px dotted #f59e0b")
        replace_in_file(project / "site/index.html", "#1e3a8a", "#ff0000")
        messages = " ".join(finding["why"] for finding in evaluate_checks(broker)["card"]["findings"])
        assert "on focus, outline" in messages and "on hover, background-color #1e3a8a → #ff0000" in messages


def test_lock_detects_design_change_and_ignores_line_endings(project):
    assert b"\n" not in get_design_path(project).read_bytes()
    lock = project / "broker.lock"
    lock.write_bytes(lock.read_bytes().replace(b"\n", b"\r\n"))
    with ServeProcess(project) as broker:
        assert broker.call("evaluate")["ready"]
        before = lock.read_bytes()
        replace_in_file(project / "site/index.html", "A$29", "A$290")
        process = run_broker(project, "approve", "--design", "--yes")
        assert "#total: «A$29» → «A$290»" in process.stdout
        lock.write_bytes(before)  # Simulate a kill between writing the design and writing the lock.
        assert broker.call("evaluate")["state"] == "unapproved"
        assert "not those that the owner approved" in broker.call("compare")["notes"][0]


def test_different_render_environment_compares_elements_only(project):
    design = json.loads(get_design_path(project).read_bytes())
    design["look"]["machine"]["fonts"]["sans-serif"] = "1 2 3"
    for element in design["look"]["parts"][3:]:
        element["box"][3] += 3
    get_design_path(project).write_text(json.dumps(design))
    with ServeProcess(project) as broker:
        reply = broker.call("compare")
        assert reply["verdict"] == "MATCH" and "other fonts" in reply["notes"][0]
        replace_in_file(project / "site/index.html", ".card { padding: 16px", ".card { padding: 30px")
        assert "padding-top 16px → 30px" in get_change_descriptions(broker.call("compare"))[0]


def test_unusable_design_is_reported(project):
    valid_json = get_design_path(project).read_text(encoding="utf-8")
    with ServeProcess(project) as broker:
        for content, expected_message in (
            (valid_json.replace('"version":1', '"version":2'), "newer broker"),
            (valid_json[:99], "damaged"),
        ):
            get_design_path(project).write_text(content, encoding="utf-8")
            assert expected_message in broker.call_expecting_error("compare")["message"]
        shutil.rmtree(project / "broker.design")
        assert evaluate_checks(broker)["card"]["reason"] == "no_design"


def test_a_mockup_is_compared_by_its_pixels(project):
    shutil.copy(get_design_path(project).with_suffix(".png"), project / "mockup.png")
    write_file_tree(project, {"notes.png": "no picture"})
    replace_in_file(project / "site/index.html", "A$29", "A$92")
    with ServeProcess(project) as broker:
        reply = broker.call("compare", against="mockup.png", mask=".spinner")
        assert reply["verdict"] == "UNEXPECTED_CHANGE" and [line[:7] for line in get_change_descriptions(reply)] == [
            "#total:"
        ]
        assert broker.call("compare", against="mockup.png", mask=[".spinner", "#total"])["verdict"] == "MATCH"
        assert "not a valid PNG" in broker.call_expecting_error("compare", against="notes.png")["message"]
        assert "no file" in broker.call_expecting_error("compare", against="../outside.png")["message"]


def test_fix_is_expected_only_if_correct_and_the_only_change(tmp_path):
    index = (
        write_file_tree(
            tmp_path, {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT]), "site/index.html": CHECKOUT_HTML}
        )
        / "site/index.html"
    )
    replace_in_file(index, "A$29", "A$290")
    with ServeProcess(tmp_path) as broker:
        assert "verdict" not in broker.call("compare")
        first_revision = broker.call("evaluate")["revision"]
        replace_in_file(index, "A$290", "A$28")
        assert broker.call("compare")["verdict"] == "UNEXPECTED_CHANGE"
        replace_in_file(index, "A$28", "A$29")
        assert broker.call("evaluate")["ready"]
        reply = broker.call("compare")
        assert (reply["verdict"], reply["against"]) == ("EXPECTED_CHANGE", first_revision)
        replace_in_file(index, "A$25", "A$26")
        reply = broker.call("compare", against=first_revision)
        assert reply["verdict"] == "UNEXPECTED_CHANGE" and "«A$25» → «A$26»" in get_change_descriptions(reply)[0]
        assert "notes" not in broker.call("compare")  # The baseline's screenshot was stored.
        assert first_revision in broker.call_expecting_error("compare", against="yesterday")["message"]


@pytest.mark.slow
def test_page_with_resize_listeners_still_matches(tmp_path):
    """The browser briefly resizes the window to a tiny size during some full-page screenshots."""
    script = """<div style="height: 2000px"></div><script>
    const fold = () => { if (innerWidth < 200) document.body.style.background = "red"; };
    addEventListener("resize", fold);
    matchMedia("(width < 200px)").addEventListener("change", fold);
    new ResizeObserver(fold).observe(document.body);
    </script>"""
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml(PRESERVE_REQUIREMENTS), "site/index.html": CHECKOUT_HTML + script}
    )
    assert run_broker(tmp_path, "approve", "--design", "--yes").returncode == 0
    with ServeProcess(tmp_path) as broker:
        assert [broker.call("compare")["verdict"] for _ in range(12)] == ["MATCH"] * 12
