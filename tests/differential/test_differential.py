"""The broker must observe the text, console errors and requests that a plain browser shows in real time."""

import json

import pytest

from tests.apps.install import APP_NAMES, read_app_definition, start_app
from tests.differential.comparison import Case, compare_cases
from tests.differential.pages import (
    list_fixture_cases,
    list_fixture_directories,
    write_element_page,
    write_web_api_pages,
)
from tests.differential.servers import serve_directory
from tests.support import REPOSITORY_ROOT

pytestmark = pytest.mark.slow


# The fixtures whose text differs for a reason that is no fault. Their errors and requests are still compared.
EXPECTED_TEXT_DIFFERENCES = {
    "the broker omits what a field clips": ["amount/input-clips-digits.html", "fits/submit-label-cut.html"],
    "the reference splits a word at `::first-letter`": ["contrast/pseudo-elements.html", "text/pseudo-elements.html"],
    "the reference omits off-screen `content-visibility: auto` content": [
        "fits/deferred-wide-table.html",
        "reachable/deferred-footer.html",
        "text/deferred-section.html",
    ],
    "the text depends on the millisecond at which it is read": [
        "focus-visible/blinker-on-scripted-page.html",
        "focus-visible/ticking-timer-nearby.html",
    ],
}


def assert_no_differences(port, cases):
    differences = compare_cases(port, cases)
    assert not differences, json.dumps(differences, indent=1, ensure_ascii=False)


def test_every_html_element(tmp_path):
    with serve_directory(tmp_path) as port:
        assert_no_differences(port, [write_element_page(tmp_path)])


def test_web_apis(tmp_path):
    with serve_directory(tmp_path) as port:
        assert_no_differences(port, write_web_api_pages(tmp_path))


@pytest.mark.parametrize(
    "directory", list_fixture_directories(), ids=lambda directory: directory.relative_to(REPOSITORY_ROOT).as_posix()
)
def test_fixture_pages(directory):
    cases = list_fixture_cases(directory)
    for case in cases:
        path = f"{directory.name}/{case.name}"
        case.compares_text = not any(path in paths for paths in EXPECTED_TEXT_DIFFERENCES.values())
    with serve_directory(directory) as port:
        assert_no_differences(port, cases)


@pytest.mark.parametrize("name", APP_NAMES)
def test_real_app(name):
    with start_app(name) as port:
        assert_no_differences(port, [Case(*entry) for entry in read_app_definition(name)["states"].items()])
