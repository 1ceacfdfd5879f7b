import json
import os

import psutil
import pytest

from tests.faults.helpers import TOTAL_REQUIREMENT
from tests.support import (
    ServeProcess,
    build_contract_toml,
    build_page_html,
    replace_in_file,
    run_broker,
    write_file_tree,
)


@pytest.fixture
def shop_project(tmp_path):
    require = [TOTAL_REQUIREMENT, {"id": "usability", "rule": "manual", "advisory": True}]
    files = {
        "broker.toml": build_contract_toml(require, repair={"attempts": 2}),
        "site/index.html": build_page_html('<p id="total">A$290</p>'),
    }
    return write_file_tree(tmp_path / "a café", files)


def test_invalid_line_returns_error_and_next_line_is_served(shop_project):
    lines = {
        b"evaluate": ("bad_json", "The line is not JSON"),
        b"\xff\xfe": ("bad_json", "The line is not JSON"),
        b"[" * 5000: ("bad_json", "The line is not JSON"),
        b"[1]": ("bad_request", "A request is an object"),
        b'{"id":2}': ("bad_request", "'tool' must name a tool"),
        b'{"id":2,"tool":"status","arg":{}}': ("bad_request", "Unknown key 'arg'. Did you mean 'args'?"),
        b'{"id":2,"tool":"evalute"}': ("unknown_tool", "No tool 'evalute'. Did you mean 'evaluate'?"),
        b'{"tool":"status","args":{"veiw":"full"}}': (
            "bad_arguments",
            "args: unknown key 'veiw'. Did you mean 'view'?",
        ),
        b'{"tool":"status","args":{"view":"all"}}': (
            "bad_arguments",
            "args.view: expected 'compact' or 'full', got \"all\".",
        ),
        b'{"tool":"patch","args":{"edits":[{"path":"a"}]}}': ("bad_arguments", "args.edits[0]: 'old' is missing."),
        b'{"tool":"calculate","args":{"kind":"row"}}': ("bad_arguments", "args: 'width' is missing."),
        b" " * 17_000_000 + b"x": ("too_long", "longer than 16,000,000 bytes"),
    }
    with ServeProcess(shop_project) as broker:
        for line, (code, expected_message) in lines.items():
            error = json.loads(broker.exchange_line(line))["error"]
            assert (error["code"], expected_message in error["message"]) == (code, True), error
        reply = json.loads(broker.exchange_line(b'\r\n\xef\xbb\xbf{"id":"last","tool":"status"}\r'))
        assert (reply["id"], reply["result"]["state"]) == ("last", "incomplete")


def test_replies_are_independent_of_directory_and_eof_leaks_no_process(shop_project, tmp_path):
    other_project = write_file_tree(
        tmp_path / "other", {name: (shop_project / name).read_bytes() for name in ("broker.toml", "site/index.html")}
    )
    calls = [
        json.dumps({"tool": tool, "args": {"view": view}})
        for tool in ("brief", "evaluate", "receipt")
        for view in ("compact", "full")
    ]
    with ServeProcess(shop_project) as broker:
        replies = b"".join(broker.exchange_line(call.encode()) for call in calls).decode()
        children = psutil.Process(broker.process.pid).children(recursive=True)
    assert replies == run_broker(other_project, "serve", input="\n".join(calls)).stdout
    assert replies.count('"result"') == len(calls)
    assert broker.process.returncode == 0
    assert children
    assert [
        child for child in psutil.wait_procs(children, timeout=5)[1] if child.status() != psutil.STATUS_ZOMBIE
    ] == []


def test_rejected_patch_changes_no_file(shop_project, tmp_path):
    write_file_tree(tmp_path, {"outside.txt": "A$290"})
    write_file_tree(shop_project, {"notes.txt": "A$290", "site/twice.css": "a {} a {}", "site/.env": "A$290"})
    (shop_project / "site/link.txt").symlink_to(tmp_path / "outside.txt")
    (shop_project / "site/contract.txt").symlink_to(shop_project / "broker.toml")
    assert run_broker(shop_project, "approve", "--yes").returncode == 0
    invalid_edits = [
        *((path, "A$290", "not_allowed") for path in ("../outside.txt", "site/../notes.txt", "site\\..\\notes.txt")),
        *(
            (path, "A$290", "not_allowed")
            for path in (str(shop_project / "site/index.html"), "site/link.txt", "notes.txt", "site/.env")
        ),
        *((path, "total", "not_allowed") for path in ("broker.toml", "broker.lock", "site/contract.txt")),
        ("site/absent.html", "a", "no_such_file"),
        ("site/twice.css", "b {}", "no_match"),
        ("site/twice.css", "a {}", "several_matches"),
    ]

    def read_contents():
        return {
            path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and ".broker" not in path.parts
        }

    before = read_contents()
    with ServeProcess(shop_project) as broker:
        for path, old, code in invalid_edits:
            edits = [{"path": "site/index.html", "old": "Page", "new": "Shop"}, {"path": path, "old": old, "new": "x"}]
            assert broker.call_expecting_error("patch", edits=edits)["code"] == code, path
            assert read_contents() == before


def test_patch_preserves_line_endings_encoding_and_mode(shop_project):
    script = (
        write_file_tree(
            shop_project, {"site/run.js": b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n", "site/old.txt": b"caf\xe9 one\n"}
        )
        / "site/run.js"
    )
    script.chmod(0o751)
    edits = [
        {"path": "site/run.js", "old": "\ntwo\n", "new": "\n2\n2.5\n"},
        {"path": "site/old.txt", "old": "one", "new": "1"},
    ]
    assert run_broker(shop_project, "call", "patch", json.dumps({"edits": edits})).returncode == 0
    assert script.read_bytes() == b"\xef\xbb\xbfone\r\n2\r\n2.5\r\nthree\r\n"
    assert (shop_project / "site/old.txt").read_bytes() == b"caf\xe9 1\n"
    assert script.stat().st_mode & 0o777 == 0o751


def test_repair_is_bounded_however_the_files_are_edited(shop_project):
    fix = [{"path": "site/index.html", "old": "A$292", "new": "A$29"}]
    with ServeProcess(shop_project) as broker:
        assert [broker.call("evaluate")["attempts_left"] for _ in range(2)] == [2, 2]
        broker.call("patch", edits=[{"path": "site/index.html", "old": "A$290", "new": "A$291"}])
        assert broker.call("evaluate")["attempts_left"] == 1
        replace_in_file(shop_project / "site/index.html", "A$291", "A$292")
        assert broker.call("evaluate")["attempts_left"] == 0
        assert broker.call_expecting_error("patch", edits=fix)["code"] == "no_attempts_left"
        run_broker(shop_project, "approve", "--yes")
        broker.call("patch", edits=fix)
        assert broker.call("evaluate")["ready"]


def test_an_addition_is_enforced_at_once_and_a_person_attests_for_one_revision(shop_project):
    replace_in_file(shop_project / "site/index.html", "A$290", "A$29")
    with ServeProcess(shop_project) as broker:
        broker.call("evaluate")
        receipt = broker.call("receipt")
        assert (receipt["ready"], receipt["not_tested"], receipt["lock"]) == (True, ["usability"], "not reviewed")
        replace_in_file(shop_project / "broker.toml", "require = [", 'require = [{ id = "copy", rule = "manual" }, ')
        assert broker.call("status")["stale"] == ["contract"]
        assert broker.call("evaluate")["state"] == "incomplete"
        assert run_broker(shop_project, "attest", "total").returncode == 2
        assert run_broker(shop_project, "attest", "copy", "--by", "owner").returncode == 0
        receipt = broker.call("receipt")
        assert (receipt["ready"], receipt["attested"]) == (True, {"copy": "owner"})
        write_file_tree(shop_project, {"site/unused.css": "p {}"})
        assert broker.call("evaluate")["state"] == "incomplete"
        assert "changed while no checked page did: site/unused.css" in broker.call("receipt")["blind_spots"]


def test_edit_with_same_size_and_mtime_changes_revision(shop_project):
    file = shop_project / "site/index.html"
    with ServeProcess(shop_project) as broker:
        before, original_stat = broker.call("status")["revision"], file.stat()
        replace_in_file(file, "A$290", "A$291")
        os.utime(file, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
        assert broker.call("status")["revision"] != before


def test_a_page_without_a_contract_is_checked_and_nothing_is_written(tmp_path):
    write_file_tree(tmp_path, {"my page.html": build_page_html('<p style="width:600px">Wide</p>')})
    process = run_broker(tmp_path, "check", "my page.html", "--json")
    assert (process.returncode, [entry["check"] for entry in json.loads(process.stdout)["failed"]]) == (1, ["fits"])
    assert [path.name for path in tmp_path.iterdir()] == ["my page.html"]
    assert run_broker(tmp_path, "status").returncode == 2


def test_missing_browser_error_suggests_setup_command(shop_project, tmp_path):
    environment = {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    process = run_broker(shop_project, "check", env=environment)
    assert (process.returncode, "broker setup" in process.stdout) == (3, True)
