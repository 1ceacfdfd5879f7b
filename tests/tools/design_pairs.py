"""Model-labelled before-and-after pairs. Each is one edit of a page, labelled before the comparison was run on it."""

import re
import shutil
from collections import namedtuple
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from broker.core.plan import get_context
from broker.page.diff.pixels import compute_diff_mask
from broker.page.facts.screenshot import Screenshot
from tests.support import ServeProcess, build_contract_toml, run_broker, write_file_tree

MATCH, EXPECTED, UNEXPECTED, BROKEN = "MATCH", "EXPECTED_CHANGE", "UNEXPECTED_CHANGE", "LAYOUT_BROKEN"
FIXTURE_PAGES_DIRECTORY = Path(__file__).parents[1] / "design_pages"
Pair = namedtuple("Pair", "name page verdict edits expect mask critical", defaults=((), (), False))
Pair.__doc__ = "`critical` marks a price that changed, or a control that vanished, undeclared."


def append_css(rules):
    return lambda html: html.replace("</html>", f"<style>{rules}</style></html>")


def replace_text(old, new):
    def apply_edit(html):
        assert old in html, old
        return html.replace(old, new, 1)

    return apply_edit


def remove_pattern(pattern):
    def apply_edit(html):
        edited, count = re.subn(pattern, "", html, count=1, flags=re.DOTALL)
        assert count, pattern
        return edited

    return apply_edit


def build_checkout_pair(name, verdict, *edits, **options):
    return Pair(name, "checkout.html", verdict, edits, **options)


BANNER_EDIT = replace_text("<nav>", '<div id="sale" style="height:40px;background:#fde68a">Spring sale</div><nav>')
CHECKOUT_PAIRS = [
    build_checkout_pair("comment and class", MATCH, replace_text("<h1>", '<!-- title --><h1 class="title">')),
    build_checkout_pair("wrapper", MATCH, replace_text("<h1>Your order</h1>", "<div><h1>Your order</h1></div>")),
    build_checkout_pair("word in a span", MATCH, replace_text("at any time", "at <span>any</span> time")),
    build_checkout_pair("hidden addition", MATCH, replace_text("<h1>", "<p hidden>A$999</p><h1>")),
    build_checkout_pair("masked stamp", MATCH, replace_text("include GST", "include tax"), mask=["#stamp"]),
    build_checkout_pair("price", UNEXPECTED, replace_text("A$29", "A$290"), critical=True),
    build_checkout_pair("one digit", UNEXPECTED, replace_text("A$25", "A$26"), critical=True),
    build_checkout_pair(
        "price struck out", UNEXPECTED, append_css("#total{text-decoration:line-through}"), critical=True
    ),
    build_checkout_pair("button removed", UNEXPECTED, remove_pattern(r'<button id="back">.*?</button>'), critical=True),
    build_checkout_pair("button transparent", UNEXPECTED, append_css("#pay{opacity:0}"), critical=True),
    build_checkout_pair("border", UNEXPECTED, append_css(".card{border-color:#c4c8ce}")),
    build_checkout_pair("hover", UNEXPECTED, append_css("button:hover{background:#b91c1c}")),
    build_checkout_pair("focus ring", UNEXPECTED, append_css("button:focus-visible{outline:none}")),
    build_checkout_pair("canvas", UNEXPECTED, replace_text("0, 10, 80, 20", "0, 10, 40, 20")),
    build_checkout_pair("banner", UNEXPECTED, BANNER_EDIT),
    build_checkout_pair("declared banner", EXPECTED, BANNER_EDIT, expect=["#sale"]),
    build_checkout_pair("declared price", EXPECTED, replace_text("A$29", "A$290"), expect=["#total"]),
    build_checkout_pair(
        "declared removal", EXPECTED, remove_pattern(r'<button id="back">.*?</button>'), expect=['button "Back"']
    ),
    build_checkout_pair(
        "declared banner and a price",
        UNEXPECTED,
        BANNER_EDIT,
        replace_text("A$4", "A$9"),
        expect=["#sale"],
        critical=True,
    ),
    build_checkout_pair(
        "declared banner and a margin",
        UNEXPECTED,
        BANNER_EDIT,
        append_css("#payment{margin-top:60px}"),
        expect=["#sale"],
    ),
    build_checkout_pair("too wide", BROKEN, append_css("#summary{width:1500px}")),
    build_checkout_pair("declared but overlapping", BROKEN, append_css("#terms{margin-top:-64px}"), expect=["#terms"]),
    build_checkout_pair("styles lost", BROKEN, remove_pattern(r"<style>.*?</style>")),
]


def build_page_pairs(page, *pairs):
    return [Pair(f"{page}: {name}", page, verdict, edits, **options) for name, verdict, edits, options in pairs]


CRITICAL = {"critical": True}
THIRD_PARTY_PAIRS = [
    *build_page_pairs(
        "admin/index.html",
        ("comment", MATCH, [replace_text("<body", "<!-- built --><body")], {}),
        ("unused rule", MATCH, [append_css(".nothing-here{color:red}")], {}),
        ("price", UNEXPECTED, [replace_text("$40,000", "$400,000")], CRITICAL),
        ("declared price", EXPECTED, [replace_text("$40,000", "$41,000")], {"expect": ['text "$41,000"']}),
        ("report button gone", UNEXPECTED, [append_css("a.btn-primary.shadow-sm{display:none!important}")], CRITICAL),
        ("progress bar", UNEXPECTED, [replace_text('style="width: 20%"', 'style="width: 30%"')], {}),
        ("sidebar colour", UNEXPECTED, [append_css(".sidebar{background:#b91c1c!important}")], {}),
        (
            "declared sidebar",
            EXPECTED,
            [append_css(".sidebar{background:#b91c1c!important}")],
            {"expect": [".sidebar"]},
        ),
        ("style sheet lost", BROKEN, [remove_pattern(r'<link href="css/sb-admin-2.min.css"[^>]*>')], {}),
        ("cards collide", BROKEN, [append_css(".card .h5{margin-top:-22px}")], {}),
    ),
    *build_page_pairs(
        "admin/login.html",
        ("attribute", MATCH, [replace_text('<form class="user"', '<form data-step="1" class="user"')], {}),
        (
            "link removed",
            UNEXPECTED,
            [remove_pattern(r'<a class="small" href="forgot-password.html">.*?</a>')],
            CRITICAL,
        ),
        ("corners", UNEXPECTED, [append_css("form.user .btn-user{border-radius:4px}")], {}),
        (
            "declared heading",
            EXPECTED,
            [replace_text("Welcome Back!", "Sign in to your account to carry on with your work")],
            {"expect": ["h1"]},
        ),
        ("form too wide", BROKEN, [append_css("form.user{width:1400px}")], {}),
    ),
    *build_page_pairs(
        "tabler/pricing.html",
        ("title", MATCH, [replace_text("<title>", "<title>New ")], {}),
        ("price", UNEXPECTED, [replace_text("$49", "$94")], CRITICAL),
        ("declared colour", EXPECTED, [append_css(".page-title{color:#b91c1c}")], {"expect": [".page-title"]}),
        (
            "declared colour and a price",
            UNEXPECTED,
            [append_css(".page-title{color:#b91c1c}"), replace_text("$99", "$98")],
            {"expect": [".page-title"], **CRITICAL},
        ),
        ("button hidden", UNEXPECTED, [append_css(".card .btn-green,.card .btn-success{visibility:hidden}")], CRITICAL),
        ("declared spacing", EXPECTED, [append_css(".page-header{padding-top:40px}")], {"expect": [".page-header"]}),
        ("row too wide", BROKEN, [append_css(".row-cards{min-width:1800px}")], {}),
        ("cards clipped", BROKEN, [append_css(".card-md{height:90px;overflow:hidden}")], {}),
    ),
    *build_page_pairs(
        "tabler/sign-in.html",
        ("script added", MATCH, [replace_text("</body>", "<script>window.ready = true</script></body>")], {}),
        ("submit removed", UNEXPECTED, [remove_pattern(r'<button type="submit".*?</button>')], CRITICAL),
        ("typeface", UNEXPECTED, [append_css("h2{font-family:serif!important}")], {}),
        (
            "declared button",
            EXPECTED,
            [append_css("button[type=submit]{padding:20px!important}")],
            {"expect": ["button[type=submit]"]},
        ),
        ("blank", BROKEN, [append_css(".page{display:none!important}")], {}),
    ),
    *build_page_pairs(
        "python/tutorial/appetite.html",
        ("line ends", MATCH, [lambda html: html.replace("\n", "\r\n")], {}),
        ("one word", UNEXPECTED, [replace_text("If you do much work", "If you do more work")], {}),
        ("masked footer", MATCH, [replace_text("Please donate.", "Please give.")], {"mask": [".footer"]}),
        ("link colour", UNEXPECTED, [append_css("div.sphinxsidebar a{color:#555!important}")], {}),
        (
            "declared paragraph",
            EXPECTED,
            [replace_text("<p>If you do much", '<p id="note">This chapter is optional.</p><p>If you do much')],
            {"expect": ["#note"]},
        ),
        ("moved down", UNEXPECTED, [append_css("body{padding-top:40px}")], {}),
        ("no wrapping", BROKEN, [append_css("div.body p{white-space:nowrap}")], {}),
    ),
]


def copy_third_party_pages(admin, tabler, python, site):
    """Copy the files that the pairs need into `site`, and remove their links to other hosts."""
    shutil.copytree(admin, site / "admin", ignore=shutil.ignore_patterns("scss", "svgs", "less", "*.map"))
    shutil.copytree(tabler / "dist", site / "tabler/dist", ignore=shutil.ignore_patterns("libs", "img", "*.map"))
    shutil.copytree(tabler / "preview", site / "tabler/preview")
    shutil.copytree(python / "_static", site / "python/_static", ignore_dangling_symlinks=True)
    for page in {pair.page for pair in THIRD_PARTY_PAIRS}:
        source_name, _, path = page.partition("/")
        write_file_tree(
            site, {page: ({"admin": admin, "tabler": tabler, "python": python}[source_name] / path).read_bytes()}
        )
    for path in (path for path in site.rglob("*") if path.suffix in (".html", ".css")):
        # Removing links changes a stylesheet's hash, so remove the `integrity` attributes too.
        text = re.sub(r'\sintegrity="[^"]*"', "", path.read_text(encoding="utf-8"))
        path.write_text(
            re.sub(r"""(?<=["'(])(https?:)?//(?!www\.w3\.org)[^"')\s]*""", "data:,", text), encoding="utf-8"
        )


def approve_pages(project_directory, pages, viewport):
    states = {get_state_name(page): {"path": f"/{page}"} for page in sorted(pages)}
    write_file_tree(
        project_directory,
        {
            "broker.toml": build_contract_toml(
                [{"rule": "fits"}], states, {"screen": viewport}, {"root": "site", "timeout": 120}
            )
        },
    )
    process = run_broker(project_directory, "approve", "--design", "--yes")
    assert process.returncode == 0, process.stderr


def iter_compare_replies(project_directory, pairs):
    """Yield each pair and its `compare` reply while the pair's edits are applied."""
    with ServeProcess(project_directory) as broker:
        for pair in pairs:
            path = project_directory / "site" / pair.page
            original = path.read_bytes()
            html = original.decode()
            for edit in pair.edits:
                html, previous_html = edit(html), html
                assert html != previous_html, pair.name
            path.write_bytes(html.encode())
            yield pair, broker.call("compare", state=get_state_name(pair.page), expect=pair.expect, mask=pair.mask)
            path.write_bytes(original)


async def _take_screenshot(session, state):
    project_state = session.read_project_state()
    async with session.open_scheduler(project_state, get_context(project_state.plan, f"{state}@screen")) as scheduler:
        return (await scheduler.run_task(iter(Screenshot(whole=True)))).content


async def classify_by_pixel_thresholds(session, page):
    """Apply IBR's policy: thresholds on the diff ratio in the top and bottom tenths, the left fifth and the rest."""
    before = next((session.start / "broker.design").glob(f"{get_state_name(page)}@*.png")).read_bytes()
    after = await _take_screenshot(session, get_state_name(page))
    diff_mask = compute_diff_mask(*(np.asarray(Image.open(BytesIO(png)).convert("RGBA")) for png in (before, after)))
    tenth, fifth = len(diff_mask) // 10, diff_mask.shape[1] // 5
    regions = (diff_mask[:tenth], diff_mask[-tenth:], diff_mask[tenth:-tenth, :fifth], diff_mask[tenth:-tenth, fifth:])
    total_ratio, max_region_ratio = diff_mask.mean(), max(region.mean() for region in regions)
    if not total_ratio:
        return MATCH
    if max_region_ratio > 0.3:
        return BROKEN
    return UNEXPECTED if total_ratio > 0.01 and (max_region_ratio > 0.1 or total_ratio > 0.2) else EXPECTED


def get_state_name(page):
    return re.sub(r"\W", "-", page.removesuffix(".html"))
