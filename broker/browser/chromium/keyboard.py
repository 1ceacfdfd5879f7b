"""Type text with key events, so that input masks and fields that move the focus behave as they do for a user."""

from contextlib import suppress

from broker.browser.chromium.isolated_world import DocumentReplacedError
from broker.browser.chromium.tab import Tab

_KEY_INTERVAL_MS = 20
_TYPED_PREFIX_LENGTH, _TYPED_SUFFIX_LENGTH = 40, 4
"""The characters between these are inserted at once, so that a long value takes no longer than a short one."""


async def type_text(tab: Tab, text: str) -> None:
    """Type `text` into whichever element has the focus at each key."""
    text = text.replace("\r\n", "\n")
    suffix_start = max(_TYPED_PREFIX_LENGTH, len(text) - _TYPED_SUFFIX_LENGTH)
    chunks = [*text[:_TYPED_PREFIX_LENGTH], text[_TYPED_PREFIX_LENGTH:suffix_start], *text[suffix_start:]]
    for index, chunk in enumerate(filter(None, chunks)):
        if index:
            # A page can move the focus or the caret in a timer or an animation frame.
            with suppress(DocumentReplacedError):
                await tab.call_probe("time", ms=_KEY_INTERVAL_MS, exact=True)
        await _send_chunk(tab, chunk)


async def _send_chunk(tab: Tab, chunk: str) -> None:
    if len(chunk) > 1 or not chunk.isprintable():
        # As keys, a line break would submit the form and a tab would leave the field.
        await tab.page.keyboard.insert_text(chunk)
    elif chunk.isascii():
        await tab.page.keyboard.type(chunk)
    else:
        # Playwright sends no key events for a character that the US layout lacks.
        await tab.send_command("Input.dispatchKeyEvent", type="keyDown", key=chunk, text=chunk)
        await tab.send_command("Input.dispatchKeyEvent", type="keyUp", key=chunk)
