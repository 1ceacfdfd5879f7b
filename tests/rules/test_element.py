"""Tests of the `element` rule that the labelled pages do not cover."""

import json

from tests.support import build_page_html, evaluate_cases, write_file_tree


def test_a_password_is_compared_but_never_shown_or_stored(tmp_path):
    write_file_tree(
        tmp_path / "site", {"index.html": build_page_html('<input id="word" type="password" value="opal-kettle">')}
    )
    params_by_case = {"value": {"value": "something else"}, "attribute": {"attribute": {"value": "x"}}}
    cases = [
        {"id": name, "file": "index.html", "require": {"rule": "element", "target": "#word", **params}}
        for name, params in params_by_case.items()
    ]
    results = evaluate_cases(tmp_path, cases)
    assert [results[name]["outcome"] for name in params_by_case] == ["fail", "fail"]
    assert "opal-kettle" not in json.dumps(results)
    stored_paths = [path for path in (tmp_path / ".broker").rglob("*") if path.is_file()]
    assert stored_paths
    assert not any(b"opal-kettle" in path.read_bytes() for path in stored_paths)
