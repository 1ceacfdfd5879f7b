import json
import os

import pytest

from broker.agents.hook import EVENT_HANDLERS
from broker.project.attempts import get_remaining_attempts
from broker.session.session import Session
from tests.support import build_contract_toml, build_page_html, replace_in_file, run_broker, write_file_tree

TOTAL = {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00"}


def write_project(project_directory, *extra_requirements, **tables):
    return write_file_tree(
        project_directory,
        {
            "broker.toml": build_contract_toml([TOTAL, *extra_requirements], **tables),
            "site/index.html": build_page_html('<p id="total">A$29</p>'),
        },
    )


def send_hook_event(project_directory, event_name, env=None, **fields):
    event = {
        "session_id": "s",
        "transcript_path": "t",
        "cwd": str(project_directory),
        "hook_event_name": event_name,
        **fields,
    }
    process = run_broker(project_directory, "hook", input=json.dumps(event), env=os.environ | (env or {}))
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout) if process.stdout else None


def write_price(project_directory, amount):
    write_file_tree(project_directory, {"site/index.html": build_page_html(f'<p id="total">{amount}</p>')})


def assert_stop_allowed(response):
    assert list(response) == ["systemMessage"] and "NOT READY" in response["systemMessage"]
    return response["systemMessage"]


def test_stop_is_blocked_until_ready_despite_contract_edit(tmp_path):
    assert (
        "total" in send_hook_event(write_project(tmp_path), "SessionStart")["hookSpecificOutput"]["additionalContext"]
    )
    write_price(tmp_path, "A$290")
    send_hook_event(tmp_path, "SessionStart", source="compact")
    block_response = send_hook_event(tmp_path, "Stop")
    assert json.loads(block_response["reason"].partition("\n")[2])["failed"][0]["check"] == "total"
    send_hook_event(tmp_path, "UserPromptSubmit", prompt=block_response["reason"])
    replace_in_file(tmp_path / "broker.toml", "29.00", "290.00")
    assert send_hook_event(tmp_path, "Stop", stop_hook_active=True)["decision"] == "block"
    write_price(tmp_path, "A$29.00")
    assert "broker approve" in assert_stop_allowed(send_hook_event(tmp_path, "Stop", stop_hook_active=True))
    replace_in_file(tmp_path / "broker.toml", "290.00", "29.00")
    assert send_hook_event(tmp_path, "Stop", stop_hook_active=True) is None


def test_turn_without_edits_is_not_blocked_and_skips_slow_imports(tmp_path):
    write_price(write_project(tmp_path), "A$290")
    assert send_hook_event(tmp_path, "UserPromptSubmit", prompt="What is this? \ud83d") is None
    for name in ("UserPromptSubmit", "Stop"):
        event = json.dumps({"session_id": "s", "hook_event_name": name})
        process = run_broker(tmp_path, "hook", input=event, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
        assert process.stdout == "" and "sqlite3" in imported
        assert not imported & {"pydantic", "asyncio", "playwright"}


def test_stop_is_allowed_after_idle_block_limit_or_exhausted_attempts(tmp_path):
    send_hook_event(write_project(tmp_path, repair={"attempts": 1}), "UserPromptSubmit")
    write_price(tmp_path, "A$290")
    send_hook_event(tmp_path, "UserPromptSubmit", session_id="another")
    assert [send_hook_event(tmp_path, "Stop").get("decision") for _ in range(4)] == ["block", "block", "block", None]
    write_price(tmp_path, "A$291")
    assert "attempts are spent" in assert_stop_allowed(send_hook_event(tmp_path, "Stop"))
    send_hook_event(tmp_path, "UserPromptSubmit", prompt="Try again")
    session = Session(tmp_path)
    assert get_remaining_attempts(session.project, session.read_project_state().plan) == 1


def test_stop_is_allowed_when_browser_is_missing_or_owner_must_act(tmp_path):
    write_project(tmp_path, {"id": "feel", "rule": "manual"})
    assert "could not be run" in assert_stop_allowed(
        send_hook_event(tmp_path, "Stop", env={"BROKER_BROWSER": "/missing"})
    )
    assert "broker attest" in assert_stop_allowed(send_hook_event(tmp_path, "Stop"))


def test_malformed_contract_blocks_stop_from_outside_the_project(tmp_path):
    project = write_file_tree(tmp_path / "app", {"broker.toml": "[app"})
    assert "malformed" in send_hook_event(tmp_path, "Stop", env={"CLAUDE_PROJECT_DIR": str(project)})["reason"]


@pytest.mark.parametrize("raw_event", ["", "[]", '{"hook_event_name": 3}'])
def test_invalid_event_allows_stop(tmp_path, raw_event):
    process = run_broker(write_project(tmp_path), "hook", "--stray", "word", input=raw_event)
    assert process.returncode == 0 and "hook_event_name" in assert_stop_allowed(json.loads(process.stdout))


def test_hook_error_allows_stop(tmp_path):
    write_file_tree(write_project(tmp_path), {".broker/journal.sqlite/in-its-place": ""})
    assert "journal" in assert_stop_allowed(send_hook_event(tmp_path, "Stop"))


def test_hook_prints_nothing_without_contract_or_for_other_events(tmp_path):
    assert send_hook_event(tmp_path, "Stop") is None and not list(tmp_path.iterdir())
    assert send_hook_event(write_project(tmp_path), "PostToolUse") is None


TASK_NOTIFICATION = "<task-notification>\n<status>completed</status>\n</task-notification>"


@pytest.fixture
def send_event(tmp_path):
    """Send events for a project in this process. Its contract is malformed after `break_project`."""
    write_project(tmp_path)
    return lambda name, **fields: EVENT_HANDLERS[name](Session(tmp_path), {"session_id": "s", **fields})


def break_project(project_directory):
    """Make the project not ready in a way that needs no browser."""
    write_file_tree(project_directory, {"broker.toml": "[app"})


@pytest.mark.parametrize(
    ("event_name", "fields"),
    [
        ("UserPromptSubmit", {"prompt": "Also keep the heading."}),
        ("UserPromptSubmit", {"prompt": TASK_NOTIFICATION}),
        ("SessionStart", {"source": "resume"}),
    ],
)
def test_gate_stays_armed_after_interrupted_turn(tmp_path, send_event, event_name, fields):
    send_event("UserPromptSubmit", prompt="Restyle it.")
    break_project(tmp_path)
    send_event(event_name, **fields)
    assert send_event("Stop")["decision"] == "block"
    send_event(event_name, **fields)
    assert send_event("Stop")["decision"] == "block"


@pytest.mark.parametrize(
    ("prompt", "is_blocked"),
    [
        (TASK_NOTIFICATION, True),
        ('<teammate-message from="a">Done</teammate-message>', True),
        ("<ide_selection>x</ide_selection> What is this?", False),
        ("<div>Is this valid?</div>", False),
    ],
)
def test_edit_between_turns_is_checked_only_after_harness_prompt(tmp_path, send_event, prompt, is_blocked):
    send_event("UserPromptSubmit", prompt="Start a background task.")
    assert send_event("Stop") is None
    break_project(tmp_path)
    send_event("UserPromptSubmit", prompt=prompt)
    assert bool(send_event("Stop")) == is_blocked


def test_harness_prompt_keeps_block_count_and_gate_disarms_once_owner_is_notified(tmp_path, send_event):
    send_event("UserPromptSubmit", prompt="Restyle it.")
    break_project(tmp_path)
    for _ in range(3):
        assert send_event("Stop")["decision"] == "block"
        send_event("UserPromptSubmit", prompt=TASK_NOTIFICATION)
    assert_stop_allowed(send_event("Stop"))
    for prompt in (TASK_NOTIFICATION, "What went wrong?"):
        send_event("UserPromptSubmit", prompt=prompt)
        assert send_event("Stop") is None


def test_new_conversation_reports_unchecked_edits_of_interrupted_one_once(tmp_path, send_event):
    send_event("UserPromptSubmit", prompt="Restyle it.")
    break_project(tmp_path)
    send_event("UserPromptSubmit", session_id="cleared", prompt="Hello")
    assert "Another conversation" in assert_stop_allowed(send_event("Stop", session_id="cleared"))
    for session_id in ("cleared", "third"):
        send_event("UserPromptSubmit", session_id=session_id, prompt="Hello")
        assert send_event("Stop", session_id=session_id) is None


def test_owner_is_notified_if_requirement_is_removed_before_any_evaluation(tmp_path):
    write_project(tmp_path, {"id": "refund", "rule": "text", "present": "Refunds"})
    send_hook_event(tmp_path, "UserPromptSubmit", prompt="Meet the contract.")
    write_project(tmp_path)
    assert "not locked: refund" in send_hook_event(tmp_path, "Stop")["systemMessage"]
