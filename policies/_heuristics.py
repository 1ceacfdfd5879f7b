"""Heuristic repairs for when `explain` returns no edits. They match fault types, not specific scenarios."""

import re
from pathlib import Path

CURRENCY_SYMBOLS = {"AUD": "A$", "CAD": "CA$", "EUR": "€", "GBP": "£", "JPY": "¥", "USD": "US$"}
# Matches `x.hidden = false` with no condition, or with a condition that a failed response can satisfy.
UNGUARDED_REVEAL_PATTERN = re.compile(
    r"^( +)(?:if \(response(?:\.status(?: *(?:<|!==?) *\d+)?)?\) )?(\S+\.hidden = false;)$", re.M
)


def find_heuristic_edits(explanation, app: Path):
    if "source" not in explanation or "selector" not in explanation:
        return []
    heuristics = (add_response_ok_guard, replace_amount, remove_hiding_declaration)
    return next(filter(None, (heuristic(explanation, app) for heuristic in heuristics)), [])


def add_response_ok_guard(explanation, app):
    return [
        {"path": script.relative_to(app).as_posix(), "old": line[0], "new": f"{line[1]}if (response.ok) {line[2]}"}
        for script in sorted(app.rglob("*.js"))
        for line in UNGUARDED_REVEAL_PATTERN.finditer(script.read_text(encoding="utf-8").partition("await fetch(")[2])
        if explanation["why"].endswith("is shown") and explanation["selector"] in line[2]
    ]


def replace_amount(explanation, app):
    mismatch = re.search(rf"reads «(.+)», not ({'|'.join(CURRENCY_SYMBOLS)}) (\S+)$", explanation["why"])
    return mismatch and [
        {
            "path": file.relative_to(app).as_posix(),
            "old": mismatch[1],
            "new": CURRENCY_SYMBOLS[mismatch[2]] + mismatch[3],
        }
        for file in sorted([*app.rglob("*.html"), *app.rglob("*.js")])
        if mismatch[1] in file.read_text(encoding="utf-8")
    ]


def remove_hiding_declaration(explanation, app):
    property_match = re.search(r"\{ ([\w-]+):", explanation.get("declaration", ""))
    hidden = property_match and "is not seen" in explanation["why"]
    return hidden and build_line_edit(
        app, explanation["source"], lambda line: re.sub(rf"^ *{property_match[1]}:[^;]*;\n", "", line)
    )


def build_line_edit(app, source, transform):
    """Return the edits that apply `transform` to the line at `source` (`path:line`), or [] if unchanged."""
    path, _, line_number = source.rpartition(":")
    text = (app / path).read_text(encoding="utf-8")
    *preceding_lines, line = text.splitlines(keepends=True)[: int(line_number)]
    if transform(line) == line:
        return []
    old = find_unique_suffix(text, "".join([*preceding_lines, line]), len(line))
    return [{"path": path, "old": old, "new": old.removesuffix(line) + transform(line)}]


def find_unique_suffix(text, part, min_length):
    """Return a suffix of `part` that occurs exactly once in `text`, as the `patch` tool requires."""
    return next(part[-size:] for size in range(min_length, len(part) + 16, 16) if text.count(part[-size:]) == 1)
