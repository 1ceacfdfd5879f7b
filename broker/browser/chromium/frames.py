"""Route probe calls to cross-origin frames, which the main frame's probe cannot access.

Chromium applies the same-origin policy to isolated worlds too, even with `grantUniveralAccess`. So each such frame runs
its own probe. Its nodes and text runs are merged into the snapshot with indexes shared by all probes, and a call is
routed to the frame that owns its nodes.
"""

from contextlib import suppress
from typing import Any

from playwright.async_api import Error

from broker.browser.chromium.frame_focus import FocusRouter
from broker.browser.chromium.frame_ink import InkRouter
from broker.browser.chromium.frame_probe import FrameProbe
from broker.browser.chromium.frame_snapshot import take_merged_snapshot, take_zoomed_snapshot
from broker.browser.chromium.isolated_world import CdpSender, DocumentReplacedError, IsolatedWorld

_DOCUMENT_FUNCTIONS = frozenset({"traces", "conceal", "readConcealableTexts", "sweep"})
"""Run in every frame, and need no snapshot."""
_PAGE_WIDE_FUNCTIONS = frozenset(
    {
        *("select", "roles", "styles", "spacing", "appearance", "notePaintAtRest", "reactions", "broken_images"),
        *("loops", "looping_animations", "leave_out", "isDisabledAt", "restoreScroll"),
    }
)
"""Run in every frame of the snapshot, unless the call lists its nodes."""


class FrameRouter:
    def __init__(self, send: CdpSender, main_world: IsolatedWorld) -> None:
        self._send, self._main_world = send, main_world
        self.main_frame = FrameProbe(main_world)
        self._pending_frame_ids: set[str] = set()
        self._cross_origin_frames: dict[str, FrameProbe] = {}
        self._focus_router: FocusRouter | None = None
        self._ink_router: InkRouter | None = None

    def on_frame_navigated(self, frame_id: str) -> None:
        if frame_id == self._main_world.frame_id:
            self._main_world.reset_context()
            self._cross_origin_frames = {}
            self.main_frame.children = {}
        else:
            self.on_frame_detached(frame_id)
            self._pending_frame_ids.add(frame_id)

    def on_frame_detached(self, frame_id: str) -> None:
        if (frame := self._cross_origin_frames.get(frame_id)) and frame.parent:
            del frame.parent.children[frame_id]
            for descendant in frame.iter_subtree():
                del self._cross_origin_frames[descendant.world.frame_id]

    async def call_probe(self, file: str, function: str, arguments: dict[str, Any]) -> Any:
        await self.register_new_frames()
        # These two sequences of calls keep state, so each stays with the router that it started with.
        if function == "focusBegin":
            self._focus_router = FocusRouter(self.main_frame) if self._cross_origin_frames else None
        if function == "inkBegin":
            self._ink_router = InkRouter(self.main_frame) if self._cross_origin_frames else None
        if file == "focus" and self._focus_router:
            return await self._focus_router.call_probe(function, arguments)
        if file == "ink" and self._ink_router:
            return await self._ink_router.call_probe(function, arguments)
        if not self._cross_origin_frames:
            return await self._main_world.call_function(file, function, arguments)
        if function == "snapshot":
            return await take_merged_snapshot(self.main_frame)
        if function == "zoomed":
            return await take_zoomed_snapshot(self.main_frame)
        if function == "time":
            return await self._advance_time(arguments)
        if key := next((key for key in ("nodes", "runs", "places") if arguments.get(key)), None):
            return await self._call_in_owner_frames(file, function, arguments, key)
        if function in _DOCUMENT_FUNCTIONS or function in _PAGE_WIDE_FUNCTIONS:
            return await self._call_in_all_frames(file, function, arguments)
        owner = self.main_frame.find_node_owner(arguments.get("node"))
        if function == "picture" and owner.parent:
            rects = await self.main_frame.call_probe(file, function, arguments)
            return rects | {"box": (await owner.call_probe(file, function, arguments))["box"]}
        return await owner.call_probe(file, function, arguments)

    async def register_new_frames(self) -> None:
        """Register each new frame with its parent's probe: by document if accessible, otherwise by frame id."""
        while self._pending_frame_ids:
            frame_ids, self._pending_frame_ids = self._pending_frame_ids, set()
            await self._register_children(
                (await self._send("Page.getFrameTree"))["frameTree"], self.main_frame, frame_ids
            )

    async def _register_children(self, tree: dict[str, Any], parent: FrameProbe, new_frame_ids: set[str]) -> None:
        for subtree in tree.get("childFrames", ()):
            frame_id = subtree["frame"]["id"]
            # The frame or its parent may have been detached or replaced.
            with suppress(Error, KeyError, DocumentReplacedError):
                if frame_id in new_frame_ids and await self._introduce_frame(parent.world, frame_id) == "foreign":
                    self.on_frame_detached(frame_id)
                    if parent in self.main_frame.iter_subtree():
                        frame = FrameProbe(IsolatedWorld(self._send, frame_id), parent)
                        self._cross_origin_frames[frame_id] = parent.children[frame_id] = frame
            await self._register_children(subtree, self._cross_origin_frames.get(frame_id, parent), new_frame_ids)

    async def _introduce_frame(self, parent_world: IsolatedWorld, frame_id: str) -> Any:
        """Call `meetFrame` with the owner element of `frame_id`, and return its result."""
        await parent_world.evaluate("")
        owner = (await self._send("DOM.getFrameOwner", frameId=frame_id))["backendNodeId"]
        handle = await self._send("DOM.resolveNode", backendNodeId=owner, executionContextId=parent_world.context_id)
        reply = await self._send(
            "Runtime.callFunctionOn",
            functionDeclaration="function (id) { return meetFrame(this, id); }",
            objectId=handle["object"]["objectId"],
            arguments=[{"value": frame_id}],
        )
        return reply["result"]["value"]

    async def _advance_time(self, arguments: dict[str, Any]) -> Any:
        tick = await self._main_world.call_function("time", "time", arguments)
        # A child frame may have pending timers when the main frame has none.
        duration_ms = arguments["ms"] if tick["next"] is None and not tick["changed"] else tick["elapsed"]
        for child_frame in list(self._cross_origin_frames.values()):
            with suppress(DocumentReplacedError):
                frame_tick = await child_frame.world.call_function("time", "time", {**arguments, "ms": duration_ms})
                for key in ("next", "stop"):
                    tick[key] = min((ms for ms in (tick[key], frame_tick[key]) if ms is not None), default=None)
                tick["elapsed"] = max(tick["elapsed"], frame_tick["elapsed"])
                tick["changed"] |= frame_tick["changed"]
                tick["activity"] += frame_tick["activity"]
        return tick

    async def _call_in_all_frames(self, file: str, function: str, arguments: dict[str, Any]) -> Any:
        needs_snapshot = function in _PAGE_WIDE_FUNCTIONS
        result = None
        for frame in self.main_frame.list_snapshot_frames() if needs_snapshot else list(self.main_frame.iter_subtree()):
            result = _merge_results(result, await frame.call_probe(file, function, arguments), frame)
        return result

    async def _call_in_owner_frames(self, file: str, function: str, arguments: dict[str, Any], key: str) -> Any:
        """Split the list `arguments[key]` by frame, and return the probe's rows in the order of that list."""
        items = arguments[key]
        find_owner = self.main_frame.find_run_owner if key == "runs" else self.main_frame.find_node_owner
        owners = [find_owner(item[1] if key == "places" else item) for item in items]
        rows: dict[int, Any] = {}
        for frame in dict.fromkeys(owners):
            positions = [position for position, owner in enumerate(owners) if owner is frame]
            result = await frame.call_probe(
                file, function, {**arguments, key: [items[position] for position in positions]}
            )
            if is_interned := isinstance(result, dict):
                result = [result["distinct"][value_index] for value_index in result["of"]]
            rows |= dict(zip(positions, result or [None] * len(positions), strict=True))
        ordered = [rows[position] for position in range(len(items))]
        return {"distinct": ordered, "of": list(range(len(ordered)))} if is_interned else ordered


def _merge_results(result: Any, frame_result: Any, frame: FrameProbe) -> Any:
    """Add the `frame_result` of a page-wide probe to the `result` of the frames that precede `frame`."""
    if isinstance(result, list):
        # Each item is an index, or a row that starts with one.
        rows = result + frame_result
        return sorted(rows, key=lambda row: row[0]) if rows and isinstance(rows[0], list) else sorted(set(rows))
    if isinstance(result, dict) and "of" in result:
        result["of"][frame.nodes.start : frame.nodes.stop] = [
            value_index + len(result["distinct"]) for value_index in frame_result["of"][frame.nodes.start :]
        ]
        result["distinct"] += frame_result["distinct"]
        return result
    if isinstance(result, str) and frame_result:
        return f"{result} {frame_result}"
    return result or frame_result
