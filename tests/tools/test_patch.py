"""`patch` preserves a file's encoding and links, or refuses and changes nothing."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.core.unified_diff import format_unified_diff
from tests.support import ServeProcess, build_contract_toml, write_file_tree

pytestmark = pytest.mark.xdist_group("patch")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    files = {"broker.toml": build_contract_toml([{"rule": "fits"}]), "site/index.html": ""}
    with ServeProcess(write_file_tree(tmp_path_factory.mktemp("patch"), files)) as process:
        yield process


def patch_file(broker, name, content, old, new):
    path = write_file_tree(broker.project_directory, {f"site/{name}": content}) / "site" / name
    reply = broker.send_request("patch", edits=[{"path": f"site/{name}", "old": old, "new": new}], view="full")
    return reply, path.read_bytes()


@pytest.mark.parametrize(
    ("name", "encoding", "text", "old", "new"),
    [
        ("a.html", "utf-16-le", "\ufeff<p>7 days\r\n</p>", "7", "14 ✓"),
        ("a.html", "utf-16-be", "\ufeff<p>7 days</p>", "7", "14"),
        ("a.html", "shift_jis", '<meta charset="Shift_JIS"><p>アカウント A</p>', "A", "設定"),
        ("a.html", "cp1252", "<META http-equiv=content-type content='text/html; charset=latin1'>5 EUR", "EUR", "€"),
        ("a.css", "cp1251", '@charset "windows-1251"; a::after { content: "да" }', "да", "нет"),
        ("a.html", "utf-8", '<!-- <meta charset="latin1"> -->5 EUR', "EUR", "€"),
        ("a.js", "utf-8", "write('<meta charset=latin1>5 EUR')", "EUR", "€"),
        ("a.css", "cp1252", "/* café */ a { color: red }", "red", "blue"),
        ("a.css", "utf-8", "a {\r\n}\nb {\n}\r\n", "b {", "b {\n top: 0"),
    ],
)
def test_edit_preserves_encoding(broker, name, encoding, text, old, new):
    reply, content = patch_file(broker, name, text.encode(encoding), old, new)
    assert content == text.replace(old, new).encode(encoding), reply


def test_changing_declaration_converts_content(broker):
    _, content = patch_file(broker, "a.html", "<meta charset=latin1>café".encode("cp1252"), "latin1", "utf-8")
    assert content.decode() == "<meta charset=utf-8>café"


@pytest.mark.parametrize(
    ("name", "content", "new", "cause"),
    [
        ("a.html", b"<meta charset=latin1>A", "→", "windows-1252, which cannot encode U+2192"),
        ("a.js", "'ア'".encode("shift_jis"), "B", "inside a multi-byte character"),
        ("a.js", "A".encode("utf-16-le"), "BB", "UTF-16 without a byte-order mark"),
        ("a.js", "é A".encode("cp1252"), "é", "is not valid UTF-8"),
        (".env.local", b"A=1", "B", "is a dotenv file"),
    ],
)
def test_unsafe_edit_is_refused(broker, name, content, new, cause):
    reply, actual_content = patch_file(broker, name, content, "A", new)
    assert cause in reply["error"]["message"]
    assert actual_content == content


def test_hard_link_is_refused(broker):
    site_directory = write_file_tree(broker.project_directory / "site", {"linked.css": "A"})
    os.link(site_directory / "linked.css", site_directory / "link.css")
    reply, content = patch_file(broker, "linked.css", b"A", "A", "B")
    assert "hard link" in reply["error"]["message"]
    assert content == b"A"


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("ab\n\n\f", max_size=40), st.text("ab\n\n\f", max_size=40))
def test_git_applies_diff(tmp_path_factory, before, after):
    directory = write_file_tree(tmp_path_factory.mktemp("diff"), {"a.txt": f"x{before}"})
    diff = format_unified_diff("a.txt", f"x{before}", f"y{after}")
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=diff.encode(), cwd=directory, check=True)
    assert (directory / "a.txt").read_bytes() == f"y{after}".encode()
