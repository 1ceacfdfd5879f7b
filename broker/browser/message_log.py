"""The dialogs and errors of all the tabs and workers of one page load."""

from contextlib import suppress

from playwright.async_api import ConsoleMessage, Dialog, Error, WebError

from broker.browser.network import SOCKET_METHOD, NetworkInterceptor
from broker.browser.tab_group import TabGroup
from broker.core.text import truncate
from broker.page.facts.timeline import MAX_MESSAGE_COUNT

BLOCKED_SOCKET_LOG_PREFIX = "broker held back a message to "
_MAX_DIALOG_LENGTH = 20_000
"""More than Chromium shows."""


class MessageLog:
    def __init__(self, tabs: TabGroup, base_url: str, network: NetworkInterceptor) -> None:
        self.dialogs: dict[str, None] = {}
        self.has_more_dialogs = False
        self.errors: list[str] = []
        self._base_url, self._network = base_url, network
        tabs.context.on("dialog", self._on_dialog)
        tabs.context.on("console", self._on_console)
        tabs.context.on("weberror", self._on_exception)
        tabs.worker_setup.on_debug_message = self._on_debug_message

    def clear_dialogs(self) -> None:
        self.dialogs, self.has_more_dialogs = {}, False

    async def _on_dialog(self, dialog: Dialog) -> None:
        message = truncate(dialog.message, _MAX_DIALOG_LENGTH)
        if len(self.dialogs) < MAX_MESSAGE_COUNT:
            self.dialogs[message] = None
        self.has_more_dialogs |= message not in self.dialogs
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def _on_debug_message(self, text: str) -> None:
        if text.startswith(BLOCKED_SOCKET_LOG_PREFIX):
            self._network.record_blocked_request(SOCKET_METHOD, text.removeprefix(BLOCKED_SOCKET_LOG_PREFIX))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "debug":
            self._on_debug_message(message.text)
        elif message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._record_error(message.text)

    def _on_exception(self, exception: WebError) -> None:
        self._record_error(f"{exception.error.name}: {exception.error.message}")

    def _record_error(self, text: str) -> None:
        if len(self.errors) < MAX_MESSAGE_COUNT:
            self.errors.append(truncate(text.replace(self._base_url.rstrip("/"), ""), 200))
