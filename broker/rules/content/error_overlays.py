"""Recognizes the error overlays and debug pages of frameworks by their markup."""

import re
from collections.abc import Iterator

from broker.page.analysis.clipping import get_render_layers
from broker.page.facts.content import ScriptDialog
from broker.page.facts.page import Node, Page
from broker.rules.content.passages import strip_locations

_FRAMEWORKS_BY_TAG = {
    "vite-error-overlay": "Vite",
    "nuxt-error-overlay": "Nuxt",
    "rsbuild-error-overlay": "Rsbuild",
    "bun-hmr": "Bun",
}
_FRAMEWORKS_BY_ID = {
    "webpack-dev-server-client-overlay": "webpack",
    "webpack-hot-middleware-clientOverlay": "webpack",
    "react-refresh-overlay": "webpack",
    "rspack-dev-server-client-overlay": "Rspack",
    "blazor-error-ui": "Blazor",
}
_FRAMEWORKS_BY_MARKER_ID = {
    "nextjs__container_errors_label": "Next.js",
    "nextjs__container_errors_desc": "Next.js",
    "nextjs__container_build_error_label": "Next.js",
    "browserTraceback": "Django",
    "Application-Trace-0": "Rails",
}
_FRAMEWORKS_BY_TEXT = {
    "Application error: a client-side exception has occurred": "Next.js",
    "Application error: a server-side exception has occurred": "Next.js",
    "Unexpected Application Error!": "React Router",
    "Whitelabel Error Page": "Spring Boot",
    "The debugger caught an exception in your WSGI application.": "Werkzeug",
}
_FRAMEWORKS_BY_CLASS = {
    "stException": "Streamlit",
    "Whoops": "Whoops",
    "xdebug-error": "Xdebug",
    "stackerror": "ASP.NET Core",
}
_DJANGO_FOOTER = re.compile(r"\s*You[’']re seeing this error because you have")


def iter_error_overlays(page: Page, dialogs: list[ScriptDialog]) -> Iterator[tuple[str, Node | None, str]]:
    """Yield the framework, the element and the text of each error overlay or debug page that is shown."""
    for dialog in dialogs:
        if framework := next(filter(None, map(_FRAMEWORKS_BY_MARKER_ID.get, dialog.ids)), None):
            yield framework, None, strip_locations(" ".join(dialog.text.split()))
    layers, frameworks = get_render_layers(page), set()
    for framework, node in _iter_overlay_nodes(page):
        runs = [run for run in page.get_subtree_runs(node) if not layers.find_concealing_style(run.node)]
        # Nuxt's overlay is a sandboxed frame, whose text may be unreadable.
        frames = (child for child in page.get_subtree(node) if child.tag == "iframe" and child.box.area)
        is_shown = runs or any(not layers.find_concealing_style(frame) for frame in frames)
        if is_shown and framework not in frameworks:
            frameworks.add(framework)
            yield framework, node, strip_locations(" ".join(" ".join(run.text for run in runs[:200]).split()))


def _iter_overlay_nodes(page: Page) -> Iterator[tuple[str, Node]]:
    for node in page.nodes:
        element_id = node.attributes.get("id", "")
        first_class = node.attributes.get("class", "").partition(" ")[0]
        if framework := (
            _FRAMEWORKS_BY_TAG.get(node.tag)
            or _FRAMEWORKS_BY_ID.get(element_id)
            or _FRAMEWORKS_BY_CLASS.get(first_class)
        ):
            yield framework, node
        elif (framework := _FRAMEWORKS_BY_MARKER_ID.get(element_id)) and node.box.area:
            yield framework, _find_container(node)
        elif element_id == "explanation" and _DJANGO_FOOTER.match(page.get_subtree_text(node)):
            yield "Django", _find_container(node)
    prefixes = tuple(_FRAMEWORKS_BY_TEXT)
    # Documentation quotes these messages too, but in a page with navigation.
    for run in page.runs:
        if (text := run.text.strip()).startswith(prefixes):
            container = _find_container(run.node)
            if not any(node.tag in ("nav", "article", "main") for node in page.get_subtree(container)):
                yield next(name for prefix, name in _FRAMEWORKS_BY_TEXT.items() if text.startswith(prefix)), container


def _find_container(node: Node) -> Node:
    """Return the dialog or the document body that contains `node`."""
    return next(
        ancestor
        for ancestor in node.iter_ancestors()
        if ancestor.tag == "body" or ancestor.attributes.get("role") == "dialog" or ancestor.parent is None
    )
