"""The probe of the main frame or of one cross-origin frame, and the relay for calls between probes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from broker.browser.chromium.isolated_world import IsolatedWorld, ProbeError


@dataclass(eq=False)
class FrameProbe:
    """Covers a frame and the same-origin frames in it. The ranges are its indexes in the latest merged snapshot."""

    world: IsolatedWorld
    parent: "FrameProbe | None" = None
    children: dict[str, "FrameProbe"] = field(default_factory=dict)
    nodes: range = range(0)
    """Includes the nodes of `children`, as `runs` includes their runs."""
    runs: range = range(0)
    pieces: range = range(0)

    def iter_ancestors(self) -> Iterator["FrameProbe"]:
        if self.parent:
            yield self.parent
            yield from self.parent.iter_ancestors()

    def iter_subtree(self) -> Iterator["FrameProbe"]:
        """Yield this frame and its descendants, parents first."""
        yield self
        for child in list(self.children.values()):
            yield from child.iter_subtree()

    def list_snapshot_frames(self) -> list["FrameProbe"]:
        """Return this frame and the descendants that have nodes in the snapshot, parents first."""
        return [frame for frame in self.iter_subtree() if frame is self or frame.nodes]

    def find_node_owner(self, index: int | None) -> "FrameProbe":
        return next((child.find_node_owner(index) for child in self.children.values() if index in child.nodes), self)

    def find_run_owner(self, index: int) -> "FrameProbe":
        owners = [frame for frame in self.iter_subtree() if index in frame.runs or index in frame.pieces]
        return owners[-1] if owners else self

    async def call_probe(self, file: str, function: str, arguments: dict[str, Any]) -> Any:
        """Call `function` in `probe/<file>.js`, and serve the calls that it makes to other frames."""
        return await self.world.retry_with_devtools_data(lambda: self._relay_call(file, function, arguments))

    async def _relay_call(self, file: str, function: str, arguments: dict[str, Any]) -> Any:
        call = {"name": function, "parameters": arguments, "context": await self._fetch_context()}
        message = await self.world.call_function("frames", "startRelayedCall", call, file)
        while "request" in message:
            target_name, *request = message["request"]
            target = self._resolve_target(target_name)
            result = await target.call_probe(*request) if target else None
            response = {"result": result, "context": await self._fetch_context()}
            message = await self.world.call_function("frames", "resumeRelayedCall", response)
        if "error" in message:
            raise ProbeError(message["error"])
        return message["result"]

    async def _fetch_context(self) -> Any:
        """Return this frame's current position, clip rectangle and inertness, or None for the main frame."""
        if self.parent is None:
            return None
        arguments = {"id": self.world.frame_id, "context": await self.parent._fetch_context()}
        return await self.parent.world.call_function("frames", "getFrameContext", arguments)

    def _resolve_target(self, name: str) -> "FrameProbe | None":
        if name == "parent":
            return self.parent
        if name == "top":
            return [self, *self.iter_ancestors()][-1]
        child = self.children.get(name)
        return child if child and child.nodes else None
