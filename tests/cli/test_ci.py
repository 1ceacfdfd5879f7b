import json
import os
from urllib.parse import urljoin
from xml.etree import ElementTree

import pytest

from broker.browser.executable import RULES_VERSION
from broker.session.redirects import is_equivalent_page
from tests.faults.helpers import TOTAL_REQUIREMENT, commit_all, run_git
from tests.support import build_contract_toml, build_page_html, replace_in_file, run_broker, write_file_tree

STATES = {"one": {"path": "/"}, "two": {"path": "/?two"}}


@pytest.fixture
def project_directory(tmp_path):
    require = [TOTAL_REQUIREMENT, {"rule": "fits"}, {"id": "usability", "rule": "manual", "advisory": True}]
    files = {
        "broker.toml": build_contract_toml(require, STATES),
        "site/index.html": build_page_html('<p id="total">A$29</p>'),
    }
    return write_file_tree(tmp_path / "repository/shop", files)


def run_check(working_directory, *arguments, **options):
    process = run_broker(working_directory, "check", "--json", *arguments, **options)
    return json.loads(process.stdout), process.returncode


def test_check_writes_junit_and_sarif_reports(project_directory):
    run_git(project_directory.parent, "init", "-q")
    replace_in_file(project_directory / "site/index.html", "A$29", "A$290")
    assert (
        run_broker(
            project_directory, "check", "--junit", "site/junit.xml", "--sarif", "out.sarif", "--jobs", "1"
        ).returncode
        == 1
    )
    assert json.loads(run_broker(project_directory, "status", "--json").stdout)["state"] == "failing"
    suite = ElementTree.parse(project_directory / "site/junit.xml").getroot()[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["9", "3", "0", "2"]
    assert len({case.get("name") for case in suite}) == 9
    results = {
        result["ruleId"]: result
        for result in json.loads((project_directory / "out.sarif").read_bytes())["runs"][0]["results"]
    }
    assert {name: result["level"] for name, result in results.items()} == {"total": "error", "usability": "note"}
    location = results["total"]["locations"][0]["physicalLocation"]
    assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == ("shop/site/index.html", 6)


def test_a_weaker_contract_fails_against_the_base_even_when_approved(project_directory):
    run_broker(project_directory, "approve", "--yes")
    commit_all(project_directory.parent)
    write_file_tree(
        project_directory,
        {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT, {"rule": "text", "absent": "Sorry"}], STATES)},
    )
    run_broker(project_directory, "approve", "--yes")
    assert run_check(project_directory, "--base", "HEAD", "--shard", "3/3", "--save", "../3.json")[1] == 1
    git_hook_environment = os.environ | {"GIT_DIR": str(project_directory.parent / ".git")}
    verdict, exit_code = run_check(project_directory, "--base", "HEAD", env=git_hook_environment)
    assert (verdict["state"], exit_code) == ("unapproved", 1)
    assert verdict["unapproved"] == [
        f"against HEAD: requirement '{name}' was removed" for name in ("fits", "usability")
    ]
    receipt = run_broker(project_directory, "receipt", "--json")
    assert (receipt.returncode, json.loads(receipt.stdout)["unapproved"]) == (1, verdict["unapproved"])
    verdict, exit_code = run_check(project_directory, "--base", "HEAD", "--accept")
    assert (exit_code, verdict["notes"][0]) == (0, "accepted against HEAD: requirement 'fits' was removed")
    assert run_broker(project_directory, "check", "--base", "nowhere").returncode == 2


def test_contract_moved_to_parent_directory_is_compared_with_base(project_directory):
    commit_all(project_directory.parent)
    (project_directory / "broker.toml").unlink()
    write_file_tree(
        project_directory.parent,
        {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT], STATES, app={"root": "shop/site"})},
    )
    verdict, _ = run_check(project_directory, "--merge", "--base", "HEAD")
    assert "against HEAD: requirement 'fits' was removed" in verdict["unapproved"]
    verdict, _ = run_check(project_directory.parent, "--merge", "--base", "HEAD")
    assert verdict["notes"] == ["HEAD has no contract here, so nothing was compared with it"]


def test_merged_verdict_requires_every_shard(project_directory):
    for number in (1, 2):
        verdict, exit_code = run_check(project_directory, "--shard", f"{number}/2", "--save", f"{number}.json")
        assert (verdict["state"], verdict["met"], exit_code) == ("incomplete", 3, 0)
    assert run_check(project_directory, "--merge", "1.json", "2.json")[1] == 0
    for files in (["1.json"], ["1.json", "1.json"], ["1.json", "3.json"], ["1.json", "broker.toml"], []):
        verdict, exit_code = run_check(project_directory, "--merge", *files)
        assert (verdict["state"], exit_code) == ("incomplete", 1)
    shard = (project_directory / "2.json").read_text()
    (project_directory / "old.json").write_text(shard.replace(f" rules {RULES_VERSION} ", " rules 0 "))
    verdict, exit_code = run_check(project_directory, "--merge", "1.json", "old.json")
    assert (verdict["met"], exit_code) == (3, 1)
    assert verdict["notes"][0].startswith(f"old.json was evaluated with rules version 0, not {RULES_VERSION}")
    replace_in_file(project_directory / "site/index.html", "A$29", "A$290")
    verdict, exit_code = run_check(project_directory, "--merge", "1.json", "2.json")
    assert (verdict["met"], verdict["notes"][0]) == (0, "1.json is of another revision")
    assert run_broker(project_directory, "check", "--shard", "3/2").returncode == 2


def test_single_page_that_redirects_to_login_is_not_ready(tmp_path):
    build_redirect = "<script>location = '{}'</script>".format
    pages = {"shop/index.html": build_redirect("start.html"), "shop/start.html": '<p>Hello</p><input type="password">'}
    write_file_tree(tmp_path, {name: build_page_html(body) for name, body in pages.items()})
    verdict, exit_code = run_check(tmp_path, "shop", "--sarif", "out.sarif")
    assert (exit_code, verdict["met"], verdict["failed"][0]["check"]) == (1, 0, "loads")
    assert verdict["failed"][0]["why"].startswith("the page went on to /start.html, which is another page.")
    write_file_tree(tmp_path, {"shop/start.html": build_page_html("<p>Hello</p>")})
    verdict, exit_code = run_check(tmp_path, "shop")
    assert (exit_code, verdict["notes"]) == (0, ["the page went on to /start.html, which is what was checked"])


@pytest.mark.parametrize(
    ("requested_url", "equivalent_urls", "different_urls"),
    [
        (
            "http://shop.test/pay",
            ["/pay/", "/pay.html?a=1", "https://www.shop.test/pay", "/en-AU/pay", "//de.shop.test/pay", "/pay/card"],
            ["/login", "/", "/en/", "/cart", "/payment", "/pay/sign-in", "//id.other.test/pay", "/pay#/login"],
        ),
        ("http://shop.test/", ["/en/", "/home", "/#/home", "/authors"], ["/login", "/users/sign_in", "/de/auth/start"]),
        ("http://shop.test/en/pay", ["/de/pay", "/pay"], ["/en/login"]),
        ("http://shop.test/me", ["/me/", "/en/me", "/me/orders"], ["/", "/en", "/home"]),
        ("http://shop.test/hr", ["/de/hr"], ["/", "/de"]),
        ("http://shop.test/users/me", ["/fr/users/me"], ["/users", "/users/new"]),
        ("http://shop.test/my/orders", ["/en/my/orders"], ["/orders", "/"]),
        ("http://shop.test/en", ["/", "/en-us/"], ["/login"]),
        ("http://shop.test/us/pay", ["/au/pay"], ["/au/"]),
        ("http://my.shop.test/", ["/home"], ["//shop.test/", "//id.shop.test/"]),
        ("http://shop.test/#/pay", ["/#/pay/card"], ["/#/login", "/#/"]),
        ("http://shop.test/login", ["/en/login", "/login/sso"], ["/home"]),
    ],
)
def test_single_page_accepts_only_equivalent_redirects(requested_url, equivalent_urls, different_urls):
    assert [
        url
        for url in equivalent_urls + different_urls
        if is_equivalent_page(urljoin(requested_url, url), requested_url, False)
    ] == equivalent_urls


@pytest.mark.parametrize(("page_language", "is_equivalent"), [("it-IT", True), ("en", False), ("", False)])
def test_dropped_ambiguous_locale_must_match_page_language(page_language, is_equivalent):
    assert is_equivalent_page("http://shop.test/", "http://shop.test/it", False, page_language) is is_equivalent
