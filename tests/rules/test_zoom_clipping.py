"""`zoom-clipping` on a page that is loaded again, with other rows, after `focus-visible` has pressed keys."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

CLIPPED_NOTE = '<p id="note" style="width: 40px; overflow: hidden; white-space: nowrap">Requests are kept for a day</p>'


@pytest.mark.parametrize("row_counts", [(2, 9), (9, 2)], ids=["gained", "lost"])
def test_finding_names_the_clipped_element_when_row_count_changes(tmp_path, row_counts):
    remaining_counts = iter(row_counts)

    class RequestHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            rows = "<li>Request" * next(remaining_counts, row_counts[-1]) if self.path == "/" else ""
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(build_page_html(f'<a href="/">Refresh</a><ul>{rows}</ul>{CLIPPED_NOTE}').encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        requirements = [{"id": rule, "rule": rule} for rule in ("focus-visible", "zoom-clipping")]
        app = {"url": f"http://127.0.0.1:{server.server_port}"}
        write_file_tree(tmp_path, {"broker.toml": build_contract_toml(requirements, app=app)})
        with ServeProcess(tmp_path) as broker:
            results = broker.call("evaluate", view="full")["results"]
        server.shutdown()
    (result,) = (result for result in results if result["check"] == "zoom-clipping")
    assert result["outcome"] == "fail"
    assert "#note cuts" in str(result)
