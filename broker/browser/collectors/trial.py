from typing import Any
from weakref import WeakKeyDictionary

from broker.browser.chromium.cascade import CssInspector
from broker.browser.collectors.cascade import hash_sheet_text
from broker.browser.page_load import PageLoad
from broker.page.facts.page import Snapshot
from broker.page.facts.trial import StyleChange, StyleTrial, apply_splices

_TRANSITIONS_MS = 1500
_APPLIED_CHANGES: WeakKeyDictionary[PageLoad, tuple[StyleChange, ...]] = WeakKeyDictionary()


async def collect_trial_fact(page_load: PageLoad, request: StyleTrial) -> Any:
    previous_changes = _APPLIED_CHANGES.get(page_load, ())
    if request.changes != previous_changes:
        _APPLIED_CHANGES[page_load] = request.changes
        inspector = await CssInspector.get_for_tab(page_load.tab)
        affected_sheets = {change.sheet for change in (*previous_changes, *request.changes)}
        for sheet in await inspector.get_sheets():
            if hash_sheet_text(sheet.text) in affected_sheets:
                await inspector.set_sheet_text(sheet, _apply_changes(sheet.text, request.changes))
        attributes = await page_load.tab.call_probe("trial", "styleAttributes")
        styles = [
            [text, _apply_changes(text, request.changes)]
            for text in attributes
            if hash_sheet_text(text) in affected_sheets
        ]
        classes = [[change.sheet, change.css] for change in request.changes if change.action == "restyle"]
        unset = [[change.sheet, change.css] for change in request.changes if change.action == "unset"]
        await page_load.tab.call_probe("trial", "restyleElements", styles=styles, classes=classes, unset=unset)
        await page_load.clock.advance_time(_TRANSITIONS_MS)
        await page_load.fetch(Snapshot())
    return await page_load.fetch(request.need)


def _apply_changes(text: str, changes: tuple[StyleChange, ...]) -> str:
    sheet_hash = hash_sheet_text(text)
    return apply_splices(text, [change.build_splice(text) for change in changes if change.sheet == sheet_hash])
