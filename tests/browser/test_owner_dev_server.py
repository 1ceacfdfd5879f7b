"""The contract of `broker init` works while the owner's own Vite or Next.js dev server runs in the project."""

import json
import os
import socket
import subprocess
import time
import tomllib
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import psutil
import pytest

from tests.support import ServeProcess, build_page_html, replace_in_file, run_broker, write_file_tree

ENVIRONMENT = {**os.environ, "NEXT_TELEMETRY_DISABLED": "1"}
TIMEOUT_SECONDS = 180
FRAMEWORKS = {
    "vite": {
        "packages": ["vite", "react", "react-dom"],
        "released_start": "npm run dev -- --port {port} --strictPort",
        "source": "main.js",
        "source_url": "/main.js",
        "cache": "node_modules/.vite/deps/_metadata.json",
        "files": {
            "package.json": json.dumps({"type": "module", "scripts": {"dev": "vite"}}),
            "index.html": build_page_html('<div id="root"></div><script type="module" src="/main.js"></script>'),
            "main.js": 'import { createElement } from "react";\nimport { createRoot } from "react-dom/client";\n'
            'createRoot(document.querySelector("#root")).render(createElement("h1", null, "Checkout"));\n',
        },
    },
    "next": {
        "packages": ["next", "react", "react-dom", "typescript@5", "@types/react", "@types/node"],
        "released_start": "npm run dev -- --port {port}",
        "source": "app/page.tsx",
        "source_url": "/",
        "cache": ".next/dev/lock",
        "files": {
            "package.json": json.dumps({"scripts": {"dev": "next dev"}}),
            "next.config.ts": "export default { turbopack: { root: __dirname } };\n",
            "app/layout.tsx": "export default function Layout({ children }: any) "
            '{ return <html lang="en"><body>{children}</body></html>; }\n',
            "app/page.tsx": "export default function Page() { return <h1>Checkout</h1>; }\n",
        },
    },
}


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"timeout after {TIMEOUT_SECONDS} s"
        time.sleep(0.2)


def fetch_text(url):
    with suppress(OSError), urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        return response.read().decode()
    return ""


@contextmanager
def run_owner_server(directory, framework):
    """Yield a function that waits until the owner's server serves the source with a given text."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    process = psutil.Popen(
        ["npm", "run", "dev", "--", "--port", str(port)], cwd=directory, env=ENVIRONMENT, stdin=subprocess.PIPE
    )

    def wait_for_text(text):
        url = f"http://localhost:{port}{framework['source_url']}"
        wait_until(lambda: process.poll() is not None or text in fetch_text(url))
        assert process.poll() is None

    try:
        wait_for_text("Checkout")
        yield wait_for_text
    finally:
        processes = [process, *process.children(recursive=True)] if process.poll() is None else []
        for child in processes:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        psutil.wait_procs(processes, 10)
        process.stdin.close()


@pytest.mark.slow
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_evaluation_runs_beside_the_dev_server_of_the_owner(tmp_path, name):
    framework = FRAMEWORKS[name]
    directory = write_file_tree(tmp_path / "my shop", framework["files"])
    subprocess.run(["npm", "install", *framework["packages"]], cwd=directory, check=True, capture_output=True)
    source = directory / framework["source"]

    def stat_owner_files():
        paths = (directory / path for path in (framework["cache"], "tsconfig.json", "next-env.d.ts"))
        return {path: path.stat().st_ctime_ns for path in paths if path.exists()}

    with ServeProcess(directory, env=ENVIRONMENT) as broker:
        with run_owner_server(directory, framework) as wait_for_text:
            wait_until((directory / framework["cache"]).exists)
            initial_stamps = stat_owner_files()
            assert not run_broker(directory, "init", env=ENVIRONMENT).stderr
            contract = tomllib.loads((directory / "broker.toml").read_text())
            assert contract["app"]["start"] == framework["released_start"]
            assert (verdict := broker.call("evaluate"))["ready"], verdict
            replace_in_file(source, "Checkout", "Basket")
            assert [entry["check"] for entry in broker.call("evaluate")["failed"]] == ["heading"]
            wait_for_text("Basket")
            replace_in_file(source, "Basket", "Checkout")
            replace_in_file(source, "\n", "\n\n")
            assert broker.call("evaluate")["ready"]
            wait_for_text("Checkout")
            assert stat_owner_files() == initial_stamps
        # The broker's server is still running, and must not prevent the owner from starting theirs.
        with run_owner_server(directory, framework):
            assert broker.call("status")["ready"]
