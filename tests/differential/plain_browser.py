"""Observe a page in Playwright with its default flags, in real time, and with none of the broker's scripts."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error

STEP_DELAY_SECONDS = 1
ICON_PSEUDO_TYPES = ("marker", "picker-icon", "checkmark")
EMPTY_CLIP = "rect(0px, 0px, 0px, 0px)"
TEXTLESS_INPUT_TYPES = ("checkbox", "radio", "range", "color", "image", "hidden", "file")
SCROLL_THROUGH_PAGE = """async () => {
  const waitForFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 50)));
  const start = scrollY, height = document.documentElement.scrollHeight;
  if (height <= innerHeight) return false;
  for (let top = start; top < height; top += Math.max(innerHeight / 2, height / 40)) {
    scrollTo({ top, behavior: "instant" });
    await waitForFrame();
  }
  scrollTo({ top: start, behavior: "instant" });
  return true;
}"""


async def observe_plain_page(browser, origin, case):
    """Run `case` against `origin`, and return the rendered texts and the console errors."""
    viewport, errors = {name: case.viewport[name] for name in ("width", "height")}, []
    is_mobile = case.viewport.get("mobile", False)
    options = {name: case.state[name] for name in ("locale", "color_scheme") if name in case.state}
    if case.state.get("reduced_motion"):
        options["reduced_motion"] = "reduce"
    async with await browser.new_context(
        viewport=viewport, is_mobile=is_mobile, has_touch=is_mobile, timezone_id="UTC", **{"locale": "en-US", **options}
    ) as context:
        context.set_default_timeout(120_000)
        page = await context.new_page()
        page.on("dialog", lambda dialog: dialog.accept(dialog.default_value))
        page.on("pageerror", lambda error: errors.append(f"{error.name}: {error.message}"))
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        await page.goto(origin + case.state.get("path", "/"))
        # The sleeps are the reference behavior: a user who lets real time pass.
        for index, step in enumerate(case.state.get("steps", [])):
            await asyncio.sleep(STEP_DELAY_SECONDS if index else case.wait_seconds / 2)
            await run_step(page, origin, step)
        await asyncio.sleep(case.wait_seconds)
        if case.has_scripts and await page.evaluate(SCROLL_THROUGH_PAGE):
            await asyncio.sleep(2)
        texts = []
        for frame in page.frames:
            # Only the main frame and out-of-process frames have a session. Each covers the frames in its process.
            with suppress(Error):
                session = await context.new_cdp_session(frame)
                styles = ["visibility", "opacity", "clip"]
                texts += list_rendered_texts(
                    await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": styles})
                )
        return texts, [error for error in errors if not error.startswith("Failed to load resource")]


async def run_step(page, origin, step):
    match step:
        case {"click": selector}:
            await page.click(selector)
        case {"check": selector}:
            await page.check(selector)
        case {"hover": selector}:
            await page.hover(selector)
        case {"wait_for": selector}:
            await page.wait_for_selector(selector)
        case {"fill": selector, "with": text}:
            await page.locator(selector).press_sequentially(text)
        case {"select": selector, "with": label}:
            await page.select_option(selector, label)
        case {"press": key}:
            await page.keyboard.press(key)
        case {"goto": path}:
            await page.goto(origin + path)
        case {"reload": True}:
            await page.reload()
        case _:
            raise ValueError(f"unsupported step {step}")


def list_rendered_texts(snapshot):
    """Return the texts of a `DOMSnapshot` that are laid out, visible, not transparent and not clipped to nothing."""
    strings, texts = [*snapshot["strings"], ""], []  # The index -1 means no string.
    for document in snapshot["documents"]:
        nodes, layout = document["nodes"], document["layout"]
        styles = {
            node: [strings[index] for index in style]
            for node, style in zip(layout["nodeIndex"], layout["styles"], strict=True)
            if style
        }
        pseudo_types = read_rare_strings(nodes["pseudoType"], strings)
        candidates = [
            *((node, strings[text]) for node, text in zip(layout["nodeIndex"], layout["text"], strict=True)),
            *iter_field_texts(nodes, strings),
        ]
        for node, text in candidates:
            ancestors = [node]
            while (parent := nodes["parentIndex"][ancestors[-1]]) >= 0:
                ancestors.append(parent)
            ancestor_styles = [styles[index] for index in ancestors if index in styles]
            is_concealed = any(float(opacity) < 0.05 or clip == EMPTY_CLIP for _, opacity, clip in ancestor_styles)
            is_visible = node in styles and styles[node][0] == "visible" and not is_concealed
            if text.strip() and is_visible and pseudo_types.get(node) not in ICON_PSEUDO_TYPES:
                texts.append(text)
    return texts


def read_rare_strings(rare_data, strings):
    return {node: strings[value] for node, value in zip(rare_data["index"], rare_data["value"], strict=True)}


def iter_field_texts(nodes, strings):
    """Yield `(node index, text)` for form controls, whose user-agent shadow trees the snapshot omits."""
    values = read_rare_strings(nodes["inputValue"], strings) | read_rare_strings(nodes["textValue"], strings)
    for node, value in values.items():
        parts = [strings[index] for index in nodes["attributes"][node]]
        attributes = dict(zip(parts[::2], parts[1::2], strict=True))
        if attributes.get("type") not in TEXTLESS_INPUT_TYPES:
            yield node, value or attributes.get("placeholder", "")
    button_parents = {
        parent
        for parent, name in zip(nodes["parentIndex"], nodes["nodeName"], strict=True)
        if strings[name] == "BUTTON"
    }
    for option in nodes["optionSelected"]["index"]:
        select = option
        while select >= 0 and strings[nodes["nodeName"][select]] != "SELECT":
            select = nodes["parentIndex"][select]
        # A `button` child renders the selected option itself, with `selectedcontent`.
        if select not in button_parents:
            yield select, strings[nodes["nodeValue"][option + 1]]
