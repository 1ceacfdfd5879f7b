"""Carry the storage that one run of a state leaves, such as a login, into the contexts of a crawl."""

from typing import Any, NamedTuple

import orjson

from broker.browser.tab_group import TabGroup


class BrowserStorage(NamedTuple):
    state: Any
    """Playwright's storage state: cookies, local storage and IndexedDB."""
    session_items: dict[str, str]
    origin: str

    async def restore_session_items(self, tabs: TabGroup) -> None:
        """Playwright's storage state has no session storage, so an init script fills it once for each tab."""
        if self.session_items:
            origin, items = orjson.dumps(self.origin).decode(), orjson.dumps(self.session_items).decode()
            await tabs.add_init_script(
                f"if (self.document && location.origin === {origin} && !sessionStorage.length)"
                f" Object.assign(sessionStorage, {items});"
            )


async def capture_storage(tabs: TabGroup) -> BrowserStorage:
    session_items, origin = await tabs.tabs[0].evaluate("[{ ...sessionStorage }, location.origin]")
    return BrowserStorage(await tabs.context.storage_state(indexed_db=True), session_items, origin)
