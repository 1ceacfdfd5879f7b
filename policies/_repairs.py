"""Helpers shared by the policies, including the evaluate, patch and receipt loop."""

from pathlib import Path

from _heuristics import find_heuristic_edits, find_unique_suffix


def list_root_failures(verdict):
    """Return the failed checks that have their own cause, those most referenced by other failures first."""
    failed = verdict.get("failed", [])
    cause_references = [entry.get("as") for entry in failed]
    return sorted(
        (entry["check"] for entry in failed if "as" not in entry), key=lambda check: -cause_references.count(check)
    )


def get_repair_edits(explanation, app: Path):
    """Return the broker's verified edits from `explanation`, or heuristic edits if it has none."""
    return explanation.get("edits") or find_heuristic_edits(explanation, app)


def apply_repairs(call, repairs):
    """Apply `repairs` as one patch, or else the first that succeeds alone. Return whether a file changed."""
    repairs = [edits for index, edits in enumerate(repairs) if edits and edits not in repairs[:index]]
    attempts = [[edit for edits in repairs for edit in edits], *repairs] if len(repairs) > 1 else repairs
    return any(call("patch", edits=edits).get("changed") for edits in attempts)


def repair_until_ready(call, repair):
    """Evaluate and call `repair` until ready or no progress is made. Return the receipt's `ready`."""
    call("brief")
    retries = 1
    for _ in range(8):
        verdict = call("evaluate")
        if verdict["state"] == "stale":
            continue
        if verdict["ready"]:
            receipt = call("receipt")
            if receipt["state"] != "stale":
                return receipt["ready"]
        elif retries and any(entry.get("reason") == "browser_failed" for entry in verdict.get("unknown", [])):
            retries -= 1
        elif not (verdict.get("attempts_left") and repair(verdict)):
            break
    return call("receipt")["ready"]


def build_style_edit(app: Path, css):
    """Return the edits that append `css` to the first stylesheet in `app`."""
    stylesheet = min(app.rglob("*.css"))
    text = stylesheet.read_text(encoding="utf-8")
    suffix = find_unique_suffix(text, text, 16)
    return [{"path": stylesheet.relative_to(app).as_posix(), "old": suffix, "new": f"{suffix}{css}\n"}]
