"""Skipping properties that no style sheet sets must not change the snapshot."""

import asyncio

from broker.core.plan import get_context
from broker.page.facts.page import Snapshot
from broker.session.session import Session
from tests.support import build_contract_toml, build_page_html, write_file_tree

FILLER = "<p>Some <b>words</b></p>" * 40
EDGE_CASE_CSS = """
@import "imported.css";
@layer base { @media (min-width: 1px) { @supports (opacity: 0) { .deep { opacity: .5 } } } }
.outer { & .nested { filter: blur(1px) } @media (min-width: 1px) { position: relative } }
@scope (.scope) { b { background: red } }
.quiet { visibility: hidden; text-transform: uppercase } .quiet .back { visibility: visible }
.tag:after, .row > ::before { content: "x" } .prefixed { -webkit-mask: linear-gradient(red, blue) }
.logical { overflow-inline: hidden } .faded { animation: fade 1s forwards } @keyframes fade { to { rotate: 9deg } }
"""
BODY = """<p class="deep">a</p><div class="outer"><i class="nested">b</i></div><div class="scope"><b>c</b></div>
<div class="quiet"><p>d <span class="back">e</span></p></div><p class="tag">f</p><div class="row"><p>g</p></div>
<p class="prefixed">h</p><p class="logical">i</p><p class="faded">j</p><p class="imported">k</p><q>l</q>
<table><tr><td bgcolor="red">m</td></tr></table><div style="text-shadow: 0 0 2px red"><p>n</p></div>
<div id="host"><p>o</p></div><p class="adopted">p</p><script>
host.attachShadow({ mode: "closed" }).innerHTML = "<style>::slotted(p), :host, b { scale: 2 }</style><b>q</b><slot>";
const sheet = new CSSStyleSheet(); sheet.replaceSync(".adopted { translate: 4px }");
document.adoptedStyleSheets = [sheet]
</script>"""


def find_snapshot_mismatches(project_directory, root, paths):
    write_file_tree(
        project_directory,
        {
            "broker.toml": build_contract_toml(
                [{"rule": "fits"}], {path: {"path": path} for path in paths}, app={"root": root}
            )
        },
    )

    async def compare_snapshots():
        session = Session(project_directory)
        project_state, mismatched_paths = session.read_project_state(), []
        for path in paths:
            async with session.open_observation(
                project_state, get_context(project_state.plan, f"{path}@phone")
            ) as observation:
                await observation.fetch(Snapshot())
                tab = observation._page_load.tab
                optimized_snapshot = await tab.call_probe("snapshot")
                assert await tab.evaluate("declaredIn(document).opacity.size") == 1
                await tab.evaluate("declaredIn = () => null")
                if await tab.call_probe("snapshot") != optimized_snapshot:
                    mismatched_paths.append(path)
        await session.close()
        return mismatched_paths

    return asyncio.run(compare_snapshots())


def test_optimized_snapshot_equals_full_snapshot(tmp_path):
    files = {
        "site/tricky.html": build_page_html(BODY + FILLER, EDGE_CASE_CSS),
        "site/imported.css": ".imported { clip-path: circle() }",
    }
    assert find_snapshot_mismatches(write_file_tree(tmp_path, files), "site", ["tricky.html"]) == []
