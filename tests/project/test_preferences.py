import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.cli import broker as command
from broker.errors import BrokerError
from broker.project.preferences.file import parse_preferences
from tests.support import (
    ServeProcess,
    build_contract_toml,
    build_page_html,
    format_toml,
    replace_in_file,
    run_broker,
    write_file_tree,
)

CORNER_ARGUMENTS = ("--id", "corners", "--target", "button", "--property", "border-radius", "--equals", "8px")
STATES = {"home": {}, "plain": {"path": "/plain.html"}}


@pytest.fixture
def shop_project(tmp_path):
    files = {"site/index.html": build_page_html("<button>Pay</button>"), "site/plain.html": build_page_html("<p>Hello")}
    return write_file_tree(tmp_path, {**files, "broker.toml": build_contract_toml([{"rule": "fits"}], STATES)})


def run_prefer(project_directory, *arguments):
    return (
        CliRunner().invoke(command, ["-C", str(project_directory), "prefer", *arguments], catch_exceptions=False).output
    )


def get_statuses(project_directory):
    return {
        preference["id"]: preference["status"]
        for preference in json.loads(run_prefer(project_directory, "list", "--all", "--json"))["preferences"]
    }


def append_preferences(project_directory, *entries):
    with (project_directory / "broker.prefs.toml").open("a", encoding="utf-8") as file:
        for entry in entries:
            file.write("\n[[prefer]]\n" + "".join(f"{key} = {format_toml(value)}\n" for key, value in entry.items()))


def build_check_preferences(count):
    return [{"id": f"c{n}", "say": "Big", "target": "p", "property": "font-size", "at_least": n} for n in range(count)]


def test_proposal_is_enforced_only_after_approval(shop_project):
    assert run_broker(shop_project, "prefer", "add", "Buttons have 8px corners", *CORNER_ARGUMENTS).returncode == 0
    append_preferences(shop_project, {"id": "voice", "say": "Write plainly"})
    with ServeProcess(shop_project) as broker:
        assert broker.call("evaluate")["ready"]
        assert run_broker(shop_project, "approve", "--yes").returncode == 0
        assert run_broker(shop_project, "prefer", "approve", input="n\n").returncode == 1
        assert "preferences" not in broker.call("brief") and broker.call("status")["ready"]
        assert (
            "the border-radius of each button is 8px" in run_broker(shop_project, "prefer", "approve", "--yes").stdout
        )
        brief = broker.call("brief")
        assert brief["preferences"] == ["Write plainly"] and "prefer.corners" in brief["require"]
        results = broker.call("evaluate", view="full")["results"]
        outcomes = {result["state"]: result["outcome"] for result in results if result["check"] == "prefer.corners"}
        assert outcomes == {"home": "fail", "plain": "inapplicable"}
        replace_in_file(shop_project / "site/index.html", "<button", '<button style="border-radius: .5rem"')
        assert broker.call("evaluate")["ready"]


@pytest.mark.parametrize(
    "modify_project",
    [
        lambda shop_project: replace_in_file(shop_project / "broker.prefs.toml", 'equals = "8px"', 'equals = "0"'),
        lambda shop_project: (shop_project / "broker.prefs.toml").unlink(),
        lambda shop_project: run_prefer(shop_project, "archive", "corners"),
    ],
)
def test_approved_check_is_enforced_until_change_is_approved(shop_project, modify_project):
    run_prefer(shop_project, "add", "Round", *CORNER_ARGUMENTS)
    run_prefer(shop_project, "approve", "-y")
    modify_project(shop_project)
    with ServeProcess(shop_project) as broker:
        assert broker.call("status")["state"] == "unapproved"
        assert broker.call("brief")["require"]["prefer.corners"].endswith("is 8px")
        run_prefer(shop_project, "approve", "-y")
        assert broker.call("status")["state"] == "incomplete"
        assert not broker.call("brief")["require"].get("prefer.corners", "").endswith("is 8px")
    assert get_statuses(shop_project)["corners"] in ("active", "archived")


def test_approving_a_preference_approves_nothing_else(shop_project):
    run_broker(shop_project, "approve", "--yes")
    replace_in_file(shop_project / "broker.toml", '"fits"', '"fits", "advisory" = true')
    run_prefer(shop_project, "add", "Two typefaces at most", "--id", "faces", "--rule", "typefaces", "--state", "home")
    run_prefer(shop_project, "add", "Write plainly", "--id", "voice")
    run_prefer(shop_project, "approve", "faces", "-y")
    assert get_statuses(shop_project) == {"faces": "active", "voice": "proposed"}
    with ServeProcess(shop_project) as broker:
        brief = broker.call("brief")
    assert brief["unapproved"] == ["requirement 'fits' became advisory"]
    assert brief["require"]["prefer.faces"].endswith("[home]")


def test_damaged_lock_is_not_overwritten(shop_project):
    run_prefer(shop_project, "add", "Write plainly")
    run_prefer(shop_project, "approve", "-y")
    run_prefer(shop_project, "add", "Round", *CORNER_ARGUMENTS)
    write_file_tree(shop_project, {"broker.lock": "{"})
    with pytest.raises(BrokerError, match="is damaged"):
        run_prefer(shop_project, "approve", "-y")
    assert (shop_project / "broker.lock").read_text() == "{"


def test_the_least_recently_used_is_archived_and_none_is_lost(shop_project):
    text_preferences = [{"id": f"w{n}", "say": f"Keep topic{n:02} {'very ' * 20}short"} for n in range(49)]
    text_preferences[1]["say"] = "Headings are in sentence case"
    append_preferences(shop_project, *build_check_preferences(1), *text_preferences)
    run_prefer(shop_project, "approve", "-y")
    committed = [(shop_project / name).read_bytes() for name in ("broker.prefs.toml", "broker.lock")]
    run_prefer(shop_project, "use", "w0")
    with ServeProcess(shop_project) as broker:
        brief = broker.call("brief", about="fix the heading")
        assert len(broker.call("brief", view="full")["preferences"]) == 49
    assert brief["preferences"][:2] == [text_preferences[1]["say"], text_preferences[0]["say"]]
    assert len(json.dumps(brief["preferences"])) <= 2048
    assert brief["left_out"].startswith(f"{49 - len(brief['preferences'])} more")
    assert committed == [(shop_project / name).read_bytes() for name in ("broker.prefs.toml", "broker.lock")]

    run_prefer(shop_project, "add", "One more", "--id", "new")
    assert "archive: w2\n" in run_prefer(shop_project, "approve", "-y")
    assert [name for name, status in get_statuses(shop_project).items() if status != "active"] == ["w2"]
    run_prefer(shop_project, "restore", "w2")
    assert get_statuses(shop_project)["w2"] == "proposed"
    run_prefer(shop_project, "approve", "-y")
    statuses = get_statuses(shop_project)
    assert len(statuses) == 51 and [name for name, status in statuses.items() if status != "active"] == ["w3"]


@pytest.mark.parametrize("last", [build_check_preferences(51)[-1], {"id": "c50", "say": "Only words"}])
def test_preference_with_check_is_never_evicted(shop_project, last):
    append_preferences(shop_project, *build_check_preferences(50))
    run_prefer(shop_project, "approve", "-y")
    append_preferences(shop_project, last)
    with pytest.raises(BrokerError, match="Archive 1 of those first"):
        run_prefer(shop_project, "approve", "-y")
    run_prefer(shop_project, "archive", "c7")
    run_prefer(shop_project, "approve", "-y")
    assert [name for name, status in get_statuses(shop_project).items() if status != "active"] == ["c7"]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff# Ours\r\nversion = 1\r\n\r\n[[prefer]]\r\nid = "a" # kept\r\nsay = "Café"',
        '# Ours\nprefer = [{ id = "a", say = "Café" }] # kept\n',
    ],
)
def test_a_file_written_by_hand_keeps_its_comments(shop_project, text):
    write_file_tree(shop_project, {"broker.prefs.toml": text})
    run_prefer(shop_project, "add", 'Say "no" \\ twice')
    run_prefer(shop_project, "add", 'Say "no" \\ twice')
    run_prefer(shop_project, "archive", "a")
    assert get_statuses(shop_project) == {"a": "archived", "say-no-twice": "proposed"}
    assert all(part in (shop_project / "broker.prefs.toml").read_text("utf-8") for part in ("# Ours", "# kept", "Café"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "format 2, from a newer broker"),
        ("[[prefer]", "not valid TOML"),
        ('[[prefer]]\nsay = "a"', r"prefer\[0\] needs an 'id'"),
        ('[[prefer]]\nid = "a"\nsay = "a"\napproved = true', "unknown key 'approved'"),
        ('[[prefer]]\nid = "a"\nsay = "a\\u001b"', "control character"),
        ('[[prefer]]\nid = "a"\nsay = "a"\ntarget = "p"\nproperty = "color"', "give at least one of equals"),
        ('[[prefer]]\nid = "a"\nsay = "a"\nrule = "fit"', "Did you mean 'fits'"),
    ],
)
def test_malformed_file_is_reported_and_not_modified(shop_project, text, message):
    write_file_tree(shop_project, {"broker.prefs.toml": text})
    with pytest.raises(BrokerError, match=message):
        run_prefer(shop_project, "add", "Write plainly")
    assert (shop_project / "broker.prefs.toml").read_text() == text


def test_status_needs_no_pydantic_with_preferences(shop_project):
    run_prefer(shop_project, "add", "Round", *CORNER_ARGUMENTS)
    run_prefer(shop_project, "approve", "-y")
    traced_command = [sys.executable, "-X", "importtime", "-m", "broker", "status"]
    imports = subprocess.run(traced_command, cwd=shop_project, capture_output=True, text=True).stderr
    assert "broker.project.preferences.merge" in imports and "pydantic" not in imports


LINES = ["[[prefer]]", "[prefer]", 'id = "a"', 'id = "b"', "id = 1", "archived = 1", "version = 0", "prefer = [1]", "x"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=6))
def test_any_text_parses_or_raises_error_with_file_name(lines):
    try:
        assert len(parse_preferences("\n".join(lines))) == lines.count("[[prefer]]")
    except BrokerError as error:
        assert error.message.startswith("broker.prefs.toml")


def test_recreating_deleted_lock_preserves_approved_preferences(shop_project):
    run_prefer(shop_project, "add", "Write plainly")
    run_prefer(shop_project, "approve", "-y")
    (shop_project / "broker.lock").unlink()
    assert run_broker(shop_project, "approve", "--yes").returncode == 0
    assert "Write plainly" in (shop_project / "broker.lock").read_text()
