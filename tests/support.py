"""Test helpers that create projects and run the `broker` command as a subprocess."""

import json
import subprocess
import sys
from pathlib import Path

BROKER_COMMAND = [sys.executable, "-m", "broker"]
REPOSITORY_ROOT = Path(__file__).parent.parent
SINGLE_VIEWPORT_CONTRACT = '[app]\nroot = "site"\n[viewports]\nphone = { width = 320, height = 568 }\n'


def build_page_html(body, style=""):
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><title>Page</title>'
    )
    return f'<!doctype html>\n<html lang="en-AU">{head}\n<style>\n{style}\n</style>\n{body}\n</html>\n'


def write_file_tree(directory, files):
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def replace_in_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run_broker(project_directory, *arguments, **options):
    """Run `broker` with `arguments` in `project_directory`, and return the completed process."""
    return subprocess.run(
        [*BROKER_COMMAND, *arguments],
        cwd=project_directory,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )


def format_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {format_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def build_contract_toml(require, states=None, viewports=None, app=None, **tables):
    """Return the text of a `broker.toml`. The defaults are the root `site/` and one phone viewport."""
    viewports = viewports or {"phone": {"width": 320, "height": 568}}
    parts = {"app": app or {"root": "site"}, "viewports": viewports, "states": states, "require": require, **tables}
    return "".join(f"{name} = {format_toml(value)}\n" for name, value in parts.items() if value is not None)


def evaluate_cases(project_directory, cases):
    """Evaluate single-requirement `cases` in one process, and return each one's full result by id.

    A case has `id`, `require` and `file` (relative to `site/`), and optionally `viewport` and `state`.
    """
    sizes = {case["id"]: case.get("viewport", {"width": 320, "height": 568}) for case in cases}
    states = {case["id"]: {"path": "/" + case["file"], **case.get("state", {})} for case in cases}
    require = [{"id": c["id"], "states": [c["id"]], "viewports": [c["id"]], **c["require"]} for c in cases]
    write_file_tree(project_directory, {"broker.toml": build_contract_toml(require, states, sizes)})
    with ServeProcess(project_directory) as broker:
        verdict = broker.call("evaluate", view="full")
    assert "malformed" not in verdict, verdict["malformed"]
    return {result["check"]: result for result in verdict["results"]}


class ServeProcess:
    """A `broker serve` subprocess."""

    def __init__(self, project_directory, *arguments, **options):
        self.project_directory = project_directory
        command = [*BROKER_COMMAND, "serve", *arguments]
        self.process = subprocess.Popen(
            command, cwd=project_directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.process.stdin.close()
        self.process.wait(timeout=60)
        self.process.stdout.close()

    def send_line(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def exchange_line(self, line):
        self.send_line(line)
        return self.process.stdout.readline()

    def send_request(self, tool, **args):
        return json.loads(self.exchange_line(json.dumps({"id": 1, "tool": tool, "args": args}).encode()))

    def call(self, tool, **args):
        reply = self.send_request(tool, **args)
        assert "result" in reply, reply
        if unknown_entries := reply["result"].get("unknown"):
            print("unknown:", unknown_entries)  # pytest shows this if the test fails.
        return reply["result"]

    def call_expecting_error(self, tool, **args):
        reply = self.send_request(tool, **args)
        assert "error" in reply, reply
        return reply["error"]
