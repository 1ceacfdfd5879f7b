"""Documentation tests: generated references match the code, links resolve and examples run."""

import ast
import asyncio
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import types
from typing import get_type_hints

import click
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from broker import Client
from broker.browser.executable import find_browser
from broker.cli import broker
from broker.core.verdict.views import VerdictReply
from broker.project.contract.resolve import resolve_contract
from broker.project.contract.sidecar_files import merge_sidecar_files
from broker.replay.corpus import load_corpus, write_files
from broker.rules import RULES
from tests.models.provider_server import ProviderServer, build_anthropic_message, build_verdict
from tests.support import (
    REPOSITORY_ROOT,
    ServeProcess,
    build_contract_toml,
    build_page_html,
    evaluate_cases,
    format_toml,
    run_broker,
    write_file_tree,
)

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
README = REPOSITORY_ROOT / "README.md"
PAGES = [README, *sorted(DOCS_DIRECTORY.glob("*.md"))]
TOKENS = {path: MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8")) for path in PAGES}
PARSE_ONLY_COMMANDS = {"audit", "demo", "equivalence", "replay", "report", "serve"}
"""These commands take minutes or need a site or a model, and are tested separately."""


def get_code_blocks(path, language):
    return [token.content for token in TOKENS[path] if token.type == "fence" and token.info == language]


def get_inline_tokens(path, token_type):
    return [child for token in TOKENS[path] for child in token.children or () if child.type == token_type]


def extract_commands(script):
    """Return the arguments of each `broker` command in the shell `script`."""
    command_lines = re.findall(
        r"(?:^\s*|&& |run: )(?:\w+=\S+ )*broker (.*?)(?= &&| \|| >|$)", script.replace("\\\n", ""), re.M
    )
    return [shlex.split(command, comments=True) for command in command_lines]


def get_page_commands(path):
    return [command for block in get_code_blocks(path, "sh") for command in extract_commands(block)]


def get_exchanges(path):
    return [pair for block in get_code_blocks(path, "") for pair in re.findall(r"^→ (\{.*)\n← (.*)", block, re.M)]


def parametrize_pages(predicate=bool):
    return pytest.mark.parametrize("path", [path for path in PAGES if predicate(path)], ids=lambda path: path.stem)


def parametrize_code_blocks(language):
    blocks_by_id = {
        f"{path.stem}-{n}": block for path in PAGES for n, block in enumerate(get_code_blocks(path, language), 1)
    }
    return pytest.mark.parametrize("block", blocks_by_id.values(), ids=blocks_by_id)


@pytest.fixture
def checkout(tmp_path):
    """Write the demo's faulty checkout project, plus a page and a requirement that other examples use."""
    (scenario,) = load_corpus(REPOSITORY_ROOT / "scenarios", ["checkout"])
    headline = b'[[require]]\nid = "headline"\nrule = "judged"\nquestion = "Is it clear?"\nadvisory = true\n'
    write_files(
        tmp_path / "shop", scenario.initial_files | {"broker.toml": scenario.initial_files["broker.toml"] + headline}
    )
    return write_file_tree(
        tmp_path / "shop", {"site/orders/index.html": build_page_html("<h1>Orders</h1><button>Filter</button>")}
    )


def test_generated_references_are_up_to_date():
    for path, text in runpy.run_path(str(DOCS_DIRECTORY / "generate.py"))["render_pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make docs`."


def test_every_field_of_a_verdict_is_described():
    section = (
        (DOCS_DIRECTORY / "tools.md").read_text(encoding="utf-8").partition("## A verdict")[2].partition("\n## ")[0]
    )
    described = {name for cell in re.findall(r"^\| (.*?) \|", section, re.M) for name in re.findall("`(.*?)`", cell)}
    assert described == set(get_type_hints(VerdictReply))


def test_readme_links_to_every_page():
    assert {REPOSITORY_ROOT / link.attrs["href"] for link in get_inline_tokens(README, "link_open")} >= set(
        DOCS_DIRECTORY.glob("*.md")
    )


@parametrize_pages()
def test_link_targets_exist(path):
    links = [link.attrs["href"] for link in get_inline_tokens(path, "link_open")]
    for link in links + [image.attrs["src"] for image in get_inline_tokens(path, "image")]:
        if "://" not in link:
            file, _, anchor = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], (
                    link
                )


@parametrize_code_blocks("toml")
def test_toml_is_valid(block, tmp_path):
    tables = tomllib.loads(block)
    minimal_contract = {"app": {"root": "site"}, "require": [{"rule": "fits"}]}
    if "end" in tables:
        scenario_text = block.replace("../_sites", (REPOSITORY_ROOT / "scenarios/_sites").as_posix())
        assert load_corpus(write_file_tree(tmp_path, {"example/scenario.toml": scenario_text}))
    elif "prefer" in tables:
        write_file_tree(
            tmp_path,
            {"broker.toml": build_contract_toml(**minimal_contract), "broker.prefs.toml": block, "site/index.html": ""},
        )
        assert run_broker(tmp_path, "prefer", "approve", "--yes").returncode == 0
        list_output = run_broker(tmp_path, "prefer", "list").stdout
        assert list_output.count("active") == len(tables["prefer"]), list_output
    else:
        # Complete a partial example with the minimal tables that make it a valid contract.
        full_contract = minimal_contract | tables
        if not full_contract["app"].keys() & {"root", "url"}:
            full_contract["app"] |= minimal_contract["app"]
        source = (
            block
            if full_contract == tables
            else "".join(f"{name} = {format_toml(value)}\n" for name, value in full_contract.items())
        )
        assert merge_sidecar_files(tmp_path, resolve_contract(source.encode()))["require"]


@parametrize_pages(get_exchanges)
def test_server_replies_match_documented_exchanges(path, checkout):
    """In a documented reply, … matches any text and a revision hash matches any revision."""
    with ServeProcess(checkout) as client:
        for request, expected_reply in get_exchanges(path):
            pattern = re.sub(r"\b[0-9a-f]{12}\b", "[0-9a-f]{12}", re.escape(expected_reply)).replace("…", ".*")
            reply = client.exchange_line(request.encode()).decode().rstrip()
            assert re.fullmatch(pattern, reply), reply


@parametrize_code_blocks("json")
def test_json_is_valid(block):
    assert json.loads(block)


def parse_command(arguments, validate_values=True):
    """Raise on an unknown command or option and, if `validate_values`, on an invalid or missing value."""
    context = click.Context(broker)
    while True:
        command = context.command
        _, remaining_arguments, _ = command.make_parser(context).parse_args(list(arguments))
        if not (isinstance(command, click.Group) and remaining_arguments):
            break
        context, arguments = (
            click.Context(command.get_command(context, remaining_arguments[0]), context),
            remaining_arguments[1:],
        )
    try:
        if validate_values:
            command.make_context(command.name, list(arguments))
    except click.BadParameter as error:
        if "does not exist" not in error.message:
            raise


@pytest.mark.parametrize(
    "command_line", ["chek", "check --junti x", "check --shard 3/2", "attest", "prefer list extra"]
)
def test_invalid_command_does_not_parse(command_line):
    with pytest.raises(click.UsageError):
        parse_command(command_line.split())


@parametrize_pages()
def test_commands_parse(path):
    for arguments in get_page_commands(path):
        parse_command(arguments)
    # Commands in inline code and in reference headings may omit their values.
    for span in get_inline_tokens(path, "code_inline"):
        for arguments in extract_commands(re.split(r" (?:…|\[|COMMAND)", span.content)[0]):
            parse_command([*arguments, "VALUE"] if arguments[-1].startswith("--") else arguments, validate_values=False)


def test_workflow_commands_parse():
    workflow = re.sub(r"\$\{\{.*?\}\}", "1", (DOCS_DIRECTORY / "examples/readiness.yml").read_text(encoding="utf-8"))
    workflow_commands = extract_commands(workflow)
    assert {"check", "receipt", "setup"} <= {arguments[0] for arguments in workflow_commands}
    for arguments in workflow_commands:
        parse_command(arguments)


@parametrize_pages(lambda path: any(arguments[0] not in PARSE_ONLY_COMMANDS for arguments in get_page_commands(path)))
@pytest.mark.slow
def test_commands_run(path, checkout, tmp_path):
    """Run the commands in document order. Exit code 1 with a verdict is expected for the faulty checkout."""
    commit = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start"]
    for arguments in (["init", "-qb", "main"], ["add", "."], commit):
        subprocess.run(["git", *arguments], cwd=checkout, check=True)
    without_contract = write_file_tree(tmp_path / "new", {"index.html": build_page_html("<h1>Shop</h1>")})
    environment = os.environ | {"BROKER_SIGNING_KEY": str(tmp_path / "key.pem")}
    for arguments in get_page_commands(path):
        if arguments[0] not in PARSE_ONLY_COMMANDS:
            process = run_broker(
                without_contract if arguments[0] == "init" else checkout, *arguments, input="y", env=environment
            )
            assert process.returncode in (0, 1) and process.stdout, (arguments, process.stdout, process.stderr)


@parametrize_code_blocks("python")
def test_python_compiles(block):
    assert compile(block, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def run_async_example(path, provider):
    """Run the async example in `path` against the loopback `provider`, and return its namespace."""
    (example,) = get_code_blocks(path, "python")
    local_example, replacement_count = re.subn(
        r"Settings\(model=", f"Settings(base_url={provider.url!r}, retries=0, model=", example
    )
    assert replacement_count == example.count("Settings(") > 0
    namespace = {}
    asyncio.run(eval(compile(local_example, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace))
    return namespace


def test_the_judge_example_gives_a_score():
    with ProviderServer() as provider:
        provider.queue_replies(build_anthropic_message(build_verdict("fail", 5, 95)))
        assert run_async_example(DOCS_DIRECTORY / "judging.md", provider)["score"].accuracy.value == 1


@pytest.mark.slow
def test_the_audit_example_leaves_partial_audits_ungraded(tmp_path, monkeypatch):
    monkeypatch.chdir(
        write_file_tree(tmp_path, {f"site-{name}/index.html": build_page_html("<h1>Shop</h1>") for name in "ab"})
    )
    with ProviderServer() as provider:
        assert run_async_example(DOCS_DIRECTORY / "audit.md", provider)["result"].ungraded == 2
        assert provider.requests


def test_the_client_example_explains_each_failure(checkout, capsys):
    (example,) = get_code_blocks(DOCS_DIRECTORY / "agents.md", "python")
    exec(example.replace("path/to/project", checkout.as_posix()), {})
    assert capsys.readouterr().out.count("'outcome': 'fail'") == 4


def test_the_policy_example_repairs_its_scenario(tmp_path):
    (policy,) = get_code_blocks(DOCS_DIRECTORY / "replay.md", "python")
    namespace = {}
    exec(policy, namespace)
    total = {"id": "total", "rule": "amount", "target": "p", "equals": "AUD 29.00"}
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml([total]), "site/index.html": build_page_html("<p>A$290.00</p>")}
    )
    with ServeProcess(tmp_path) as client:
        assert namespace["run"](client.call, tmp_path) is True


def test_the_rule_example_works(tmp_path, monkeypatch):
    (example,) = get_code_blocks(DOCS_DIRECTORY / "architecture.md", "python")
    module = types.ModuleType("broker.rules.no_taller")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(example, vars(module))
    monkeypatch.setitem(RULES, "no-taller", "broker.rules.no_taller:NoTaller")
    require = [{"id": name, "rule": "no-taller", "target": f"#{name}"} for name in ("low", "tall", "gone")]
    body = '<p id="low">Low</p><p id="tall" style="height: 60px">Tall</p>'
    with Client(
        write_file_tree(
            tmp_path, {"broker.toml": build_contract_toml(require), "site/index.html": build_page_html(body)}
        )
    ) as client:
        failed = {entry["check"]: entry["why"] for entry in client.call("evaluate")["failed"]}
    assert failed.keys() == {"tall", "gone"}
    assert failed["tall"] == "#tall is 60 px tall"


def test_broker_distinguishes_pages_that_playwright_reports_as_identical(tmp_path):
    visible_html, hidden_html = map(build_page_html, get_code_blocks(DOCS_DIRECTORY / "proof.md", "html"))
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=find_browser()).new_page()

        def read_with_playwright(html):
            tab.set_content(html)
            return [(e.bounding_box(), e.is_visible(), e.inner_text()) for e in tab.locator("body *").all()]

        assert read_with_playwright(visible_html) == read_with_playwright(hidden_html)
        assert tab.get_by_role("button").is_visible()
    write_file_tree(tmp_path, {"site/seen.html": visible_html, "site/unseen.html": hidden_html})
    retry = {"rule": "reachable", "target": 'button "Try another card"'}
    results = evaluate_cases(tmp_path, [{"id": n, "file": f"{n}.html", "require": retry} for n in ("seen", "unseen")])
    assert (results["seen"]["outcome"], results["unseen"]["outcome"]) == ("pass", "fail")
    assert results["unseen"]["findings"][0]["cause"] == "opacity of #declined"
