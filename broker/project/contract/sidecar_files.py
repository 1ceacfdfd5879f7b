"""Merges the design, known-findings and preferences files into the plan, so that the lock covers them."""

from pathlib import Path

import orjson

from broker.core.files import DESIGN_DIRECTORY, KNOWN_FINDINGS_FILE
from broker.core.hashing import compute_digest
from broker.core.plan import Plan
from broker.errors import BrokerError, check_format_version
from broker.project.preferences.merge import merge_approved_preferences
from broker.project.storage.revision import hash_file

KNOWN_FINDINGS_VERSION = 1


def merge_sidecar_files(project_directory: Path, plan: Plan) -> Plan:
    """Return `plan` with the sidecar files merged in. Raise `BrokerError` if one is malformed."""
    return merge_approved_preferences(
        project_directory, _merge_known_findings(project_directory, _merge_design_digest(project_directory, plan))
    )


def dump_known_findings(known_findings: dict[str, list[str]]) -> bytes:
    stored = {"version": KNOWN_FINDINGS_VERSION, "known": known_findings}
    return orjson.dumps(stored, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def parse_known_findings(content: bytes) -> dict[str, list[str]]:
    try:
        stored = orjson.loads(content.decode("utf-8-sig"))
        check_format_version(KNOWN_FINDINGS_FILE, stored["version"], KNOWN_FINDINGS_VERSION)
        known_findings = stored["known"]
        if not all(
            isinstance(fingerprints, list) and all(isinstance(fingerprint, str) for fingerprint in fingerprints)
            for fingerprints in known_findings.values()
        ):
            raise ValueError("each value in 'known' must be a list of strings")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrokerError("malformed", f"{KNOWN_FINDINGS_FILE} is damaged. Restore it or delete it.") from error
    return dict(known_findings)


def _merge_known_findings(project_directory: Path, plan: Plan) -> Plan:
    known_findings = (
        parse_known_findings((project_directory / KNOWN_FINDINGS_FILE).read_bytes())
        if (project_directory / KNOWN_FINDINGS_FILE).is_file()
        else None
    )
    return {**plan, "settings": {**plan["settings"], "known": known_findings}} if known_findings else plan


def _merge_design_digest(project_directory: Path, plan: Plan) -> Plan:
    files = {
        path.name: hash_file(path) for path in (project_directory / DESIGN_DIRECTORY).glob("[!.]*") if path.is_file()
    }
    return (
        {**plan, "settings": {**plan["settings"], "design": {"content": compute_digest(files)[:16]}}} if files else plan
    )
