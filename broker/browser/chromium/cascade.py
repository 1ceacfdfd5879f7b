"""DevTools calls that read an element's matched rules and edit style sheets in memory."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from playwright.async_api import CDPSession, Error

from broker.browser.chromium.tab import Tab

Json = dict[str, Any]
_AT_RULES = {"media": "@media", "containerQueries": "@container", "supports": "@supports", "scopes": "@scope"}


class StyleSheet(NamedTuple):
    id: str
    text: str
    url: str = ""
    line: int = 0
    column: int = 0
    """With `line`, the position at which the sheet starts in the document at `url`."""
    source_map: str = ""
    dev_file: str = ""
    """The source file from which a development server generated the sheet."""


class DeclarationBlock(NamedTuple):
    """The declarations of one CSS rule or style attribute."""

    depth: int
    properties: list[Json]
    sheet: StyleSheet | None
    selector: str = ""
    conditions: str = ""
    layer: str = ""


class CssInspector:
    """Reads and edits CSS over a separate CDP session, so only tabs used by `explain` incur its overhead."""

    def __init__(self, cdp: CDPSession) -> None:
        self._cdp = cdp
        self._headers: dict[str, Json] = {}
        self._sheets: dict[str, StyleSheet] = {}
        cdp.on(
            "CSS.styleSheetAdded",
            lambda event: self._headers.update({event["header"]["styleSheetId"]: event["header"]}),
        )
        cdp.on("CSS.styleSheetRemoved", self._on_sheet_removed)

    @classmethod
    async def get_for_tab(cls, tab: Tab) -> "CssInspector":
        if tab not in _INSPECTORS:
            inspector = _INSPECTORS[tab] = cls(await tab.page.context.new_cdp_session(tab.page))
            for method in ("DOM.enable", "CSS.enable", "DOM.getDocument"):
                await inspector._send_command(method)
        return _INSPECTORS[tab]

    async def get_matched_blocks(
        self, tab: Tab, index: int, pseudo: str | None, focused: bool
    ) -> list[DeclarationBlock]:
        """Return the blocks matching snapshot node `index` and its ancestors, lowest precedence first per node."""
        handle = await tab.main_frame_probe.find_node_owner(index).world.evaluate(f"nodes[{index}]", by_value=False)
        is_placeholder = pseudo == "::placeholder"
        node_description = (
            await tab.send_command("DOM.describeNode", objectId=handle, depth=5 * is_placeholder, pierce=is_placeholder)
        )["node"]
        if is_placeholder and (placeholder := _find_placeholder(node_description)):
            node_description, pseudo = placeholder, None
        backend_node_id = node_description["backendNodeId"]
        (node_id,) = (
            await self._send_command("DOM.pushNodesByBackendIdsToFrontend", backendNodeIds=[backend_node_id])
        )["nodeIds"]
        if focused:
            await self._send_command(
                "CSS.forcePseudoState", nodeId=node_id, forcedPseudoClasses=["focus", "focus-visible"]
            )
        matched = await self._send_command("CSS.getMatchedStylesForNode", nodeId=node_id)
        if focused:
            await self._send_command("CSS.forcePseudoState", nodeId=node_id, forcedPseudoClasses=[])
        levels = [matched, *matched.get("inherited", ())]
        if pseudo:
            pseudo_type = pseudo.strip(":")
            pseudo_matches = [
                entry for entry in matched.get("pseudoElements", ()) if entry["pseudoType"] == pseudo_type
            ]
            levels.insert(0, {"matchedCSSRules": [rule for entry in pseudo_matches for rule in entry["matches"]]})
        scopes: dict[object, int] = {}
        blocks = []
        for depth, level in enumerate(levels):
            for rule in _iter_rules(level):
                style = rule["style"]
                sheet = await self._get_sheet(style["styleSheetId"]) if "range" in style else None
                scope = scopes.setdefault(rule.get("originTreeScopeNodeId"), len(scopes))
                layer = ".".join([str(scope), *(entry["text"] or "?" for entry in rule.get("layers", ()))])
                conditions = [
                    f"{at_keyword} {entry['text']}"
                    for key, at_keyword in _AT_RULES.items()
                    for entry in rule.get(key, ())
                ]
                selector = rule.get("selectorList", {}).get("text", "")
                blocks.append(
                    DeclarationBlock(depth, style["cssProperties"], sheet, selector, " ".join(conditions), layer)
                )
        return blocks

    async def get_sheets(self) -> list[StyleSheet]:
        """Return all style sheets, each with its text as first read."""
        sheets = []
        for sheet_id in list(self._headers):
            with suppress(Error):  # A sheet that failed to load has no text.
                sheets.append(await self._get_sheet(sheet_id))
        return sheets

    async def set_sheet_text(self, sheet: StyleSheet, text: str) -> None:
        await self._send_command("CSS.setStyleSheetText", styleSheetId=sheet.id, text=text)

    async def _get_sheet(self, sheet_id: str) -> StyleSheet:
        if sheet_id not in self._sheets:
            text = (await self._send_command("CSS.getStyleSheetText", styleSheetId=sheet_id))["text"]
            sheet = StyleSheet(sheet_id, text)
            if header := self._headers.get(sheet_id):
                attributes = []
                if "ownerNode" in header:
                    owner = await self._send_command("DOM.describeNode", backendNodeId=header["ownerNode"])
                    attributes = owner["node"].get("attributes", [])
                dev_file = dict(zip(attributes[::2], attributes[1::2], strict=True)).get("data-vite-dev-id", "")
                start = int(header["startLine"]), int(header["startColumn"])
                sheet = StyleSheet(
                    sheet_id, text, header["sourceURL"], *start, header.get("sourceMapURL", ""), dev_file
                )
            self._sheets[sheet_id] = sheet
        return self._sheets[sheet_id]

    def _on_sheet_removed(self, event: Json) -> None:
        self._headers.pop(event["styleSheetId"], None)

    async def _send_command(self, method: str, **params: Any) -> Json:
        return await self._cdp.send(method, params)


_INSPECTORS: WeakKeyDictionary[Tab, CssInspector] = WeakKeyDictionary()


def _iter_rules(level: Json) -> Iterator[Json]:
    yield from (match["rule"] for match in level.get("matchedCSSRules", ()))
    if level.get("inlineStyle", {}).get("cssProperties"):
        yield {"style": level["inlineStyle"]}


def _find_placeholder(node: Json) -> Json | None:
    """Find the placeholder element in the user-agent shadow tree of the input `node`."""
    if "-webkit-input-placeholder" in node.get("attributes", ()):
        return node
    return next(filter(None, map(_find_placeholder, [*node.get("shadowRoots", ()), *node.get("children", ())])), None)
