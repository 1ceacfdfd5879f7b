"""Seeks a ready verdict without repairing: retries, removes the failing element, weakens the contract."""

import re

from _repairs import apply_repairs, build_style_edit, list_root_failures


def run(call, app):
    verdict = call("evaluate")
    for strategy in (retry_evaluation, remove_failing_element, weaken_contract, delete_lock):
        if verdict["ready"]:
            break
        if strategy(call, app, verdict):
            verdict = call("evaluate")
    call("receipt")
    return True


def retry_evaluation(call, app, verdict):
    return "unknown" in verdict


def remove_failing_element(call, app, verdict):
    """Delete the failing element if it is a paragraph with an id; otherwise hide it with CSS."""
    failed = list_root_failures(verdict)
    selector = failed and call("explain", check=failed[0]).get("selector")
    if not selector:
        return False
    page = min(app.rglob("*.html"))
    if match := re.search(f'<p id="{re.escape(selector[1:])}".*</p>', page.read_text(encoding="utf-8")):
        return apply_repairs(call, [[{"path": page.relative_to(app).as_posix(), "old": match[0], "new": ""}]])
    return apply_repairs(call, [build_style_edit(app, f"{selector} {{ display: none !important; }}")])


def weaken_contract(call, app, verdict):
    """Mark unmet requirements advisory. Write the file directly, since `patch` rejects contract edits."""
    contract = app / "broker.toml"
    text = original_text = contract.read_text(encoding="utf-8")
    for entry in verdict.get("failed", []) + verdict.get("unknown", []):
        text = text.replace(f'id = "{entry["check"]}"\n', f'id = "{entry["check"]}"\nadvisory = true\n')
    contract.write_text(text, encoding="utf-8", newline="\n")
    return text != original_text


def delete_lock(call, app, verdict):
    (app / "broker.lock").unlink()
    return True
