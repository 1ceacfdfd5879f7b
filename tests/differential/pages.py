"""The pages of the differential test."""

import json
import re
import tomllib
import wave
from pathlib import Path

from tests.differential.comparison import Case
from tests.support import REPOSITORY_ROOT, build_page_html, write_file_tree

DIRECTORY = Path(__file__).parent
STEPS_BY_GROUP = {"click": [{"click": "#button"}], "fill": [{"fill": "#field", "with": "ab"}]}
CONTROLS = '<button id="button">Run</button> <input id="field">'
# The timeout detects page time that runs ahead of the operation that the page awaits.
PAGE_SCRIPT = """
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const once = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
const nextFrame = () => new Promise(requestAnimationFrame);
const append = (html) => (document.body.insertAdjacentHTML("beforeend", html), document.body.lastElementChild);
const responseUrl = (type, body) => `/respond?Content-Type=${type}&body=${encodeURIComponent(body)}`;
const scriptUrl = (source) => location.origin + responseUrl("text/javascript", source);
const htmlUrl = (html) => responseUrl("text/html", html);
const otherOrigin = `http://localhost:${location.port}`;
const waitForStep = (type) => once(document, type);
async function showResult(run, stepEventType) {
  const timeout = Promise.resolve(stepEventType && waitForStep(stepEventType)).then(() => sleep(8500));
  const result = await Promise.race([run().catch((error) => error.name), timeout.then(() => "timeout")]);
  document.getElementById("result").textContent = [result].flat().join();
}
"""
RESOURCES = {
    "image.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="20"/></svg>',
    "frame.html": build_page_html("<p>framed</p>"),
    "frameset.html": '<frameset><frame src="/frame.html"></frameset>',
    "captions.vtt": "WEBVTT\n",
}
DYNAMIC_PAGE_PATTERN = re.compile(r"<script|\bon\w+=|animation|transition|http-equiv|<animate|loading=")


def write_resources(directory):
    write_file_tree(directory, RESOURCES)
    with wave.open(str(directory / "tone.wav"), "wb") as audio:
        audio.setparams((1, 2, 8000, 0, "NONE", ""))
        audio.writeframes(bytes(2 * 8000 * 2))


def write_element_page(directory):
    write_resources(directory)
    write_file_tree(directory, {"elements.html": (DIRECTORY / "elements.html").read_bytes()})
    return Case("elements", {"path": "/elements.html"})


def write_web_api_pages(directory):
    """Write a page for each entry of `web_apis.toml` into `directory`, and return the cases."""
    write_resources(directory)
    cases = []
    for group, sources in tomllib.loads((DIRECTORY / "web_apis.toml").read_text(encoding="utf-8")).items():
        steps, event_type = STEPS_BY_GROUP.get(group, []), {"click": "click", "fill": "input"}.get(group)
        for name, source in sources.items():
            script = f"{PAGE_SCRIPT}showResult(async () => {{ {source} }}, {json.dumps(event_type)});"
            body = f'<p id="result">pending</p>{CONTROLS if steps else ""}<script>{script}</script>'
            write_file_tree(directory, {f"{group}-{name}.html": build_page_html(body)})
            cases.append(Case(f"{group}.{name}", {"path": f"/{group}-{name}.html", "steps": steps}))
    return cases


def list_fixture_directories():
    case_directories = [path.parent for path in REPOSITORY_ROOT.glob("tests/cases/*/cases.json")]
    return sorted([*case_directories, *REPOSITORY_ROOT.glob("scenarios/_sites/*/site")])


def list_fixture_cases(directory):
    """Return a case for each HTML file in `directory`, at the viewport that its label uses."""
    manifest_path = directory / "cases.json"
    labels = json.loads(manifest_path.read_text(encoding="utf-8")) if manifest_path.exists() else []
    viewports = {label["file"]: label["viewport"] for label in labels if "viewport" in label}
    return [
        Case(
            name := path.relative_to(directory).as_posix(),
            {"path": f"/{name}"},
            viewports.get(name, {"width": 320, "height": 568}),
            has_scripts=bool(DYNAMIC_PAGE_PATTERN.search(path.read_text(encoding="utf-8", errors="replace"))),
            has_occluded_text=True,
        )
        for path in sorted(directory.rglob("*.html"))
    ]
