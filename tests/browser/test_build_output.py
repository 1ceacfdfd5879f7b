"""Tests of what is served after a build and of what the static server withholds. None needs a browser."""

import asyncio
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from broker.browser.app import AppServer
from broker.browser.static import StaticServer
from broker.project.project import Project
from tests.support import build_contract_toml, write_file_tree

WITHHELD = 423
COPY_CHANGED_SOURCE = """\
import sys
from pathlib import Path
root = Path(sys.argv[1])
root.mkdir(exist_ok=True)
for source in Path("src").iterdir():
    output = root / source.name
    is_seeded = source.name.startswith("once") and output.exists()
    if not is_seeded and (not output.exists() or output.read_bytes() != source.read_bytes()):
        output.write_bytes(source.read_bytes())
"""


def fetch_path(url, path, destination="script"):
    """Return the body of a successful response, or else its status."""
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", f"/{path}", headers={"Sec-Fetch-Dest": destination})
        response = connection.getresponse()
        return response.read().decode() if response.status == 200 else response.status


def create_built_project(directory, files, root="dist", command_prefix=""):
    app = {"root": root, "build": f"{command_prefix}{sys.executable} build.py {root}"}
    contract = build_contract_toml([{"rule": "fits"}], app=app)
    return write_file_tree(directory, {"broker.toml": contract, "build.py": COPY_CHANGED_SOURCE, **files})


def assert_served_after_build(directory, expected):
    async def build_and_fetch():
        with closing((project := Project(directory)).journal):
            plan = project.read_state("").plan
        app = AppServer()
        try:
            await app.serve_project(directory, plan, "")
            return {path: fetch_path(app.url, path) for path in expected}
        finally:
            await app.close()

    assert asyncio.run(build_and_fetch()) == expected


@pytest.mark.parametrize("root", ["dist", "site"], ids=["output-only", "with-sources"])
def test_skipped_output_is_served_and_orphaned_output_is_withheld(tmp_path, root):
    create_built_project(tmp_path, {"src/a.js": "a", "src/b.js": "b", "site/own.js": "own"}, root)
    assert_served_after_build(tmp_path, {"a.js": "a", "b.js": "b"})
    (tmp_path / "src/b.js").unlink()
    own_response = "own" if root == "site" else 404
    assert_served_after_build(tmp_path, {"a.js": "a", "b.js": WITHHELD, "own.js": own_response})
    assert (tmp_path / root / "b.js").read_text() == "b"


def test_output_that_the_build_fails_to_update_is_not_served(tmp_path):
    create_built_project(tmp_path, {"src/once.js": "old"})
    assert_served_after_build(tmp_path, {"once.js": "old"})
    write_file_tree(tmp_path, {"src/once.js": "new"})
    assert_served_after_build(tmp_path, {"once.js": "new"})
    assert (tmp_path / "dist/once.js").read_text() == "old"


def test_files_of_the_owner_are_never_moved_and_an_edited_output_is_served(tmp_path):
    create_built_project(tmp_path, {"src/once.json": "default"})
    assert_served_after_build(tmp_path, {"once.json": "default"})
    write_file_tree(tmp_path, files := {"dist/once.json": "edited", "dist/uploads/a.txt": "upload"})
    change_times = [(tmp_path / path).stat().st_ctime_ns for path in (*files, "dist/uploads")]
    for _ in range(2):
        assert_served_after_build(tmp_path, {"once.json": "edited", "uploads/a.txt": WITHHELD})
    assert [(tmp_path / path).stat().st_ctime_ns for path in (*files, "dist/uploads")] == change_times


@pytest.mark.parametrize(
    ("required_path", "expected"),
    [("../ui/a.js", "a"), ("../node_modules/a/a.js", "a"), ("generated/a.js", "a"), ("../.git", WITHHELD)],
)
def test_skipped_output_is_served_only_if_the_clean_build_succeeds(tmp_path, required_path, expected):
    inputs = dict.fromkeys(["ui/a.js", "node_modules/a/a.js", "shop/generated/a.js", ".git/description"], "")
    write_file_tree(tmp_path, inputs | {"shop/.gitignore": "generated/"})
    files = {"src/a.js": "a", "dist/a.js": "a", "src/b.js": "b"}
    directory = create_built_project(tmp_path / "shop", files, command_prefix=f"test -e {required_path} && ")
    assert_served_after_build(directory, {"a.js": expected, "b.js": "b"})


def test_static_server_serves_safe_assets_and_reports_the_rest_as_withheld(tmp_path):
    served = ["site/.generated/a.js", "site/.well-known/a.json", "shared/a.js"]
    withheld = ["site/.env", "site/.config.js", "site/.git/a.js", "site/.aws/a.json", "shared/a.json", "above.js"]
    project = write_file_tree(tmp_path / "shop", dict.fromkeys([*served, *withheld, "../outside.js"], "text"))
    links = {"linked": "../shared", "outside.js": "../../outside.js", "env.js": ".env", "git.js": ".git/a.js"}
    for name, target in links.items():
        (project / "site" / name).symlink_to(target)
    expected = dict.fromkeys([".generated/a.js", ".well-known/a.json", "linked/a.js"], "text")
    expected |= dict.fromkeys([".env", ".config.js", ".git/a.js", ".aws/a.json", "linked/a.json"], WITHHELD)
    expected |= dict.fromkeys(["above.js", "outside.js", "env.js", "git.js"], WITHHELD)
    expected |= dict.fromkeys(["missing.js", ".generated/missing.js", "../shared/a.js", "..%2fshared/a.js"], 404)
    with closing(StaticServer(project / "site")) as server:
        server.link_directories = [project]
        assert {path: fetch_path(server.url, path) for path in expected} == expected
