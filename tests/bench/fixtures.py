"""Peer tools and benchmark pages, installed and generated outside the repository."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from tests.support import build_page_html, write_file_tree

CACHE_DIRECTORY = Path(os.environ.get("BROKER_BENCH_DIR") or user_cache_path("readiness-broker-bench"))
NODE_MODULES = CACHE_DIRECTORY / "node_modules"
PACKAGES = {
    "axe-core": "4.14",
    "@accesslint/core": "0.21",
    "@playwright/mcp": "0.0.88",
    "startbootstrap-sb-admin-2": "4.1.4",
    "@tabler/preview": "1.2.0",
}
PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
STYLE = """
body { margin: 0; font: 16px/1.5 sans-serif; color: #1b1f24 } nav, main { padding: 16px } nav a { padding: 12px }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(260px, 1fr)); gap: 16px }
article { padding: 16px; border: 1px solid #ccd; border-radius: 8px; background: #f7f8fa }
button { width: 40px; height: 40px; border: 0; color: #fff; background: #14508c } .faint { color: #a0a6ad }
.tiny button { width: 14px; height: 14px; padding: 0 } .tiny { display: flex }
"""


def install_packages():
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    if missing := [f"{name}@{version}" for name, version in PACKAGES.items() if not (NODE_MODULES / name).exists()]:
        subprocess.run(
            ["npm", "install", "--prefix", CACHE_DIRECTORY, "--ignore-scripts", "--silent", *missing], check=True
        )


def generate_page(element_count):
    """Return a page of cards with ten elements each. One in 10 has low contrast, one in 50 undersized buttons."""
    cards = (
        f'<article><h2>Item {n}</h2><p class="{"" if n % 10 else "faint"}">Made in <b>small</b> runs, <i>by hand</i>.'
        f'</p><p><a href="#{n}">Details of item {n}</a></p><div class="{"" if n % 50 else "tiny"}">'
        '<button aria-label="Add">+</button> <button aria-label="Remove">-</button></div></article>'
        for n in range(element_count // 10)
    )
    return build_page_html(
        f'<nav><a href="/">Home</a><a href="#sale">Sale</a></nav><main>{"".join(cards)}</main>', STYLE
    )


def prepare_pages():
    """Create the benchmark pages and return (name, root directory, URL path) for each."""
    element_counts = {"small": 50, "medium": 1000, "large": 10_000}
    write_file_tree(
        CACHE_DIRECTORY / "generated", {f"{name}.html": generate_page(size) for name, size in element_counts.items()}
    )
    page_entries = [(name, CACHE_DIRECTORY / "generated", f"/{name}.html") for name in element_counts]
    real_pages = [
        ("sb-admin-2", NODE_MODULES / "startbootstrap-sb-admin-2", "/index.html"),
        ("tabler", NODE_MODULES / "@tabler/preview/dist", "/index.html"),
        ("stdtypes", PYTHON_DOCS, "/library/stdtypes.html"),
    ]
    for name, source, path in real_pages:
        if source.exists():
            page_entries.append((name, _create_offline_copy(source, CACHE_DIRECTORY / "real" / name, path), path))
        else:
            print(f"{name} is left out: {source} is missing (Debian's python3.11-doc).")
    return page_entries


def _create_offline_copy(source_directory, copy_directory, path):
    """Copy `source_directory` without external font and script URLs, so that timings exclude the network."""
    if not copy_directory.exists():
        shutil.copytree(source_directory, copy_directory, ignore_dangling_symlinks=True)
        for file in [copy_directory / path.lstrip("/"), *copy_directory.rglob("*.css")]:
            text = re.sub(
                r"""((?:src=|url\(|<link[^>]*href=)\s*["']?)(?:https?:)?//""", r"\1/outside/", file.read_text()
            )
            file.write_text(text)
    return copy_directory
