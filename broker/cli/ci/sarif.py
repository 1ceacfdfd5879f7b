"""A verdict as SARIF 2.1.0: one result per cause, located at its source line or else its requirement."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson

from broker import __version__
from broker.core.files import CONTRACT_FILE
from broker.core.hashing import compute_digest
from broker.core.plan import get_requirements
from broker.core.repository import find_repository_root
from broker.core.verdict.readiness import Verdict, VerdictState
from broker.core.verdict.results import get_check_key, get_result_messages
from broker.project.state import ProjectState
from broker.rules.execution import build_rule

_VERDICT_RULE_ID = "verdict"
_SCHEMA_URL = "https://json.schemastore.org/sarif-2.1.0.json"


def format_sarif(
    project_directory: Path, project_state: ProjectState, verdict: Verdict, sources: Mapping[str, str]
) -> bytes:
    """Return `verdict` as a SARIF log. `sources` maps finding messages to "path:line", where known."""
    required = get_requirements(project_state.plan) if project_state.plan else {}
    descriptions = {_VERDICT_RULE_ID: "the evidence is complete and current, for an approved contract"}
    descriptions |= {name: build_rule(requirement).describe_requirement() for name, requirement in required.items()}
    contexts_by_finding: dict[tuple[str, str], list[str]] = {}
    if verdict.state not in (VerdictState.READY, VerdictState.FAILING):
        causes = [verdict.state, project_state.malformed, *verdict.inputs.unapproved]
        contexts_by_finding[_VERDICT_RULE_ID, "; ".join(filter(None, causes))] = []
    for result in verdict.results:
        for message in get_result_messages(result) if result["outcome"] in ("fail", "unknown") else ():
            contexts_by_finding.setdefault((result["check"], message), []).append(get_check_key(result)[1])
    contract_text = (
        (project_directory / CONTRACT_FILE).read_text("utf-8-sig", "replace")
        if (project_directory / CONTRACT_FILE).is_file()
        else ""
    )
    results = [
        {
            "ruleId": name,
            "level": "note" if name in verdict.inputs.advisory else "error",
            "message": {"text": _escape_message(message + (f" ({', '.join(contexts)})" if contexts else ""))},
            "locations": [
                _build_location(
                    project_directory,
                    sources.get(message) or f"{CONTRACT_FILE}:{_find_requirement_line(name, contract_text)}",
                )
            ],
            "partialFingerprints": {"primaryLocationLineHash": compute_digest([name, message])[:32]},
        }
        for (name, message), contexts in contexts_by_finding.items()
    ]
    rules = [
        {
            "id": name,
            **{part: {"text": _escape_message(text)} for part in ("shortDescription", "fullDescription", "help")},
        }
        for name, text in descriptions.items()
    ]
    driver = {"name": "readiness-broker", "version": __version__, "rules": rules}
    log = {"$schema": _SCHEMA_URL, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}
    return orjson.dumps(log, option=orjson.OPT_INDENT_2)


def _escape_message(text: str) -> str:
    """Escape square brackets and braces, which denote links and placeholders in a SARIF message."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]\\]", r"\\\g<0>", text))


def _find_requirement_line(name: str, contract_text: str) -> int:
    name_pattern = "|".join(map(re.escape, {name, name.partition(".")[0]}))
    match = re.search(rf"""\b(?:id|rule|pack)["']?\s*=\s*["'](?:{name_pattern})["']""", contract_text)
    return contract_text.count("\n", 0, match.start()) + 1 if match else 1


def _build_location(project_directory: Path, source: str) -> dict[str, Any]:
    path, _, line = source.rpartition(":")
    uri = quote(
        (project_directory.relative_to(find_repository_root(project_directory) or project_directory) / path).as_posix()
    )
    region = {"startLine": int(line), "startColumn": 1, "endLine": int(line), "endColumn": 2}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
