import re
from base64 import b64decode
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import orjson
from playwright.async_api import Error

from broker.browser.chromium.cascade import CssInspector, DeclarationBlock, StyleSheet
from broker.browser.page_load import PageLoad
from broker.browser.source_map import find_original_position
from broker.core.hashing import SHORT_DIGEST_LENGTH, compute_digest
from broker.page.facts.cascade import INHERITED_PROPERTY, VARIABLE_REFERENCE, Cascade, Declaration

_MAX_VALUE_LENGTH = 500
_IMPORTANT_PATTERN = re.compile(r"\s*!\s*important\s*$", re.IGNORECASE)


def hash_sheet_text(text: str) -> str:
    return compute_digest(text)[:SHORT_DIGEST_LENGTH]


async def collect_cascade(page_load: PageLoad, request: Cascade) -> Any:
    inspector = await CssInspector.get_for_tab(page_load.tab)
    page = page_load.tab.page
    original_size = page.viewport_size
    if request.window:
        await page.set_viewport_size({"width": request.window[0], "height": request.window[1]})
    blocks = await inspector.get_matched_blocks(page_load.tab, request.node, request.pseudo, request.focused)
    if request.window and original_size:
        await page.set_viewport_size(original_size)
    sheets = {block.sheet.id: block.sheet for block in blocks if block.sheet}
    locators = {
        key: _DeclarationLocator(page_load, sheet, await _load_source_map(page_load, sheet))
        for key, sheet in sheets.items()
    }
    rows = []
    for block, css_property in _select_relevant_declarations(blocks):
        value = _IMPORTANT_PATTERN.sub("", css_property["value"]).replace(page_load.app.url, "")[:_MAX_VALUE_LENGTH]
        longhands = [longhand["name"] for longhand in css_property.get("longhandProperties", ())]
        declaration = Declaration(
            css_property["name"], value, css_property.get("important", False), longhands, block.depth
        )
        if block.sheet:
            declaration = declaration._replace(selector=block.selector, conditions=block.conditions, layer=block.layer)
            declaration = locators[block.sheet.id].add_source_location(declaration, css_property["range"])
        rows.append(list(declaration))
    return rows


def _select_relevant_declarations(blocks: list[DeclarationBlock]) -> list[tuple[DeclarationBlock, dict[str, Any]]]:
    """Return the valid declarations that can affect the element, omitting unreferenced custom properties.

    The first declaration of an ancestor's rule is always kept, as an insertion point for a new rule.
    """
    valid = [
        (block, css_property)
        for block in blocks
        for css_property in block.properties
        if css_property.get("parsedOk", True)
        and not css_property.get("disabled")
        and (block.sheet is None or "range" in css_property)
        if INHERITED_PROPERTY.fullmatch(css_property["name"])
        or (block.sheet and (not block.depth or css_property is block.properties[0]))
    ]
    required_names = {css_property["name"] for _, css_property in valid if not css_property["name"].startswith("--")}
    while (
        referenced_names := {
            name
            for _, candidate in valid
            if candidate["name"] in required_names
            for name in VARIABLE_REFERENCE.findall(candidate["value"])
        }
        - required_names
    ):
        required_names |= referenced_names
    return [(block, css_property) for block, css_property in valid if css_property["name"] in required_names]


class _DeclarationLocator:
    def __init__(self, page_load: PageLoad, sheet: StyleSheet, source_map: Any) -> None:
        self._page_load = page_load
        self._sheet = sheet
        self._source_map = source_map
        self._sheet_hash = hash_sheet_text(sheet.text)
        self._line_offsets = [0, *(newline_match.end() for newline_match in re.finditer("\n", sheet.text))]

    def add_source_location(self, declaration: Declaration, span: dict[str, int]) -> Declaration:
        sheet, line = self._sheet, span["startLine"]
        start = self._get_offset(line, span["startColumn"])
        end = start + len(sheet.text[start : self._get_offset(span["endLine"], span["endColumn"])].rstrip("; \t\r\n"))
        column = start - self._line_offsets[line] + (0 if line else sheet.column)
        file, line = self._resolve_file_path(sheet.dev_file or sheet.url), line + sheet.line
        if mapped := self._source_map and find_original_position(
            self._source_map, span["startLine"], span["startColumn"]
        ):
            name, line, column = mapped
            source_directory = (
                (self._page_load.app.project_directory / self._resolve_file_path(sheet.dev_file)).parent
                if sheet.dev_file
                else None
            )
            file = self._resolve_file_path(str(source_directory / name) if source_directory else name)
        return declaration._replace(sheet=self._sheet_hash, start=start, end=end, file=file, line=line, column=column)

    def _get_offset(self, line: int, column: int) -> int:
        """Convert `line` and `column` to a string offset. The browser counts `column` in UTF-16 code units."""
        start = self._line_offsets[line]
        return start + len(
            self._sheet.text[start : start + column].encode("utf-16-le")[: column * 2].decode("utf-16-le")
        )

    def _resolve_file_path(self, name: str) -> str:
        url = urlsplit(name)
        if url.scheme in ("http", "https"):
            return unquote(url.path) if url.netloc == urlsplit(self._page_load.app.url).netloc else ""
        path, project_directory = Path(unquote(url.path)), self._page_load.app.project_directory
        if path.is_absolute() and url.scheme in ("", "file"):
            path = path.resolve()
            return path.relative_to(project_directory).as_posix() if path.is_relative_to(project_directory) else ""
        return "/".join(part for part in path.parts if part not in ("/", ".."))


async def _load_source_map(page_load: PageLoad, sheet: StyleSheet) -> Any:
    if not sheet.source_map:
        return None
    try:
        if sheet.source_map.startswith("data:"):
            media_type, _, data = sheet.source_map.partition(",")
            return orjson.loads(b64decode(data) if media_type.endswith(";base64") else unquote(data))
        url = urljoin(sheet.url or page_load.tab.page.url, sheet.source_map)
        if urlsplit(url)[:2] != urlsplit(page_load.app.url)[:2]:
            return None
        return orjson.loads(await (await page_load.tab.page.request.get(url, max_redirects=0)).body())
    except (Error, ValueError):
        return None
