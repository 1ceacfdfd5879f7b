import json

from tests.support import build_page_html, run_broker, write_file_tree


def test_audit_reports_element_with_lone_surrogate_in_id(tmp_path):
    body = r"""<p style="color: #bbb">Path C:\ud83d</p>
    <script>document.querySelector("p").id = document.title = "Nice \u{1F600}".slice(0, 6)</script>"""
    write_file_tree(tmp_path, {"site/index.html": build_page_html(body)})
    process = run_broker(tmp_path, "audit", "site", "--pages", "1", "--out", "report")
    assert process.returncode == 0, process.stderr
    issues = {issue["id"]: issue for issue in json.loads((tmp_path / "report/audit.json").read_bytes())["issues"]}
    assert r"C:\\ud83d" in json.dumps(issues["contrast"])
