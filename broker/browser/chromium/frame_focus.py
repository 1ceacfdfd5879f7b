"""Present the focus probes of all frames as one, so that a Tab traversal continues through cross-origin frames."""

from typing import Any

from broker.browser.chromium.frame_probe import FrameProbe


class FocusRouter:
    """Routes the calls to `probe/focus.js` of one traversal, starting with `focusBegin`."""

    def __init__(self, main_frame: FrameProbe) -> None:
        self._main_frame = self._focused_frame = main_frame
        self._started_frames = main_frame.list_snapshot_frames()
        self._control_ids: dict[tuple[FrameProbe, int], int] = {}

    async def call_probe(self, function: str, arguments: dict[str, Any]) -> Any:
        if function == "focusBegin":
            return {"lively": await self._begin_traversal(self._main_frame, arguments["only"])}
        if function == "focusRest":
            return await self._read_focus_state(arguments)
        if function == "focusReturn":
            frame, local_id = list(self._control_ids)[arguments["id"]]
            return frame in self._list_frames() and await frame.call_probe("focus", function, {"id": local_id})
        if function == "focusAdvice":
            return "\n".join([await frame.call_probe("focus", function, {}) for frame in self._list_frames()])
        if function == "focusLeftover":
            for frame in self._list_frames():
                if await frame.call_probe("focus", function, {}):
                    return True
            return False
        result = await self._focused_frame.call_probe("focus", function, arguments)
        if function == "focusSet" and not arguments["silent"]:
            for ancestor in self._focused_frame.iter_ancestors():
                await ancestor.call_probe("focus", "settleAfterFrameFocus", {"ms": arguments["ms"]})
        return result

    def _list_frames(self) -> list[FrameProbe]:
        """Return the frames that still have the document in which the traversal started."""
        return [frame for frame in self._main_frame.iter_subtree() if frame in self._started_frames]

    async def _begin_traversal(self, frame: FrameProbe, only: list[int] | None) -> bool:
        """Call `focusBegin` in `frame` and its descendants. Return whether any has live content."""
        own_targets = only and [index for index in only if self._main_frame.find_node_owner(index) is frame]
        has_live_content: bool = (await frame.call_probe("focus", "focusBegin", {"only": own_targets}))["lively"]
        for frame_id, child in list(frame.children.items()):
            if child.nodes:
                arguments = {"id": frame_id, "targets": own_targets}
                is_in_target = only is None or await frame.call_probe("frames", "containsFrame", arguments)
                has_live_content |= await self._begin_traversal(child, None if is_in_target else only)
        return has_live_content

    async def _read_focus_state(self, arguments: dict[str, Any]) -> Any:
        frame = self._main_frame
        state = await frame.call_probe("focus", "focusRest", arguments)
        while state and state["closed"]:
            child = frame.children.get(await frame.call_probe("focus", "getFocusedFrameId", {}))
            if child not in self._started_frames:
                break
            assert child
            if inner_state := await child.call_probe("focus", "focusRest", arguments):
                # An ancestor frame can cover the outline, or draw the indicator when the frame posts a message.
                overrides = {
                    "ring": None,
                    "scripted": True,
                    "in_dialog": state["in_dialog"] or inner_state["in_dialog"],
                }
                frame, state = child, inner_state | overrides
            else:
                state["closed"] = False
        self._focused_frame = frame
        return state and state | {"id": self._control_ids.setdefault((frame, state["id"]), len(self._control_ids))}
