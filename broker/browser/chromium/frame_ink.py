"""Present the text pixel probes of all frames as one. The frames are sampled one after another."""

from typing import Any

from broker.browser.chromium.frame_probe import FrameProbe


class InkRouter:
    """Routes the calls to `probe/ink.js` of one request, starting with `inkBegin`."""

    def __init__(self, main_frame: FrameProbe) -> None:
        self._main_frame = main_frame
        self._pending: list[tuple[FrameProbe, list[int]]] = []
        """Each unfinished frame, with the positions of its subjects in the request."""

    async def call_probe(self, function: str, arguments: dict[str, Any]) -> Any:
        if function == "inkBegin":
            return await self._begin_sampling(arguments)
        if function != "inkNext":
            return await self._pending[0][0].call_probe("ink", function, arguments)
        while self._pending:
            frame, positions = self._pending[0]
            if batch := await frame.call_probe("ink", function, arguments):
                return batch | {"lines": [[positions[subject], *rest] for subject, *rest in batch["lines"]]}
            self._pending.pop(0)
        return None

    async def _begin_sampling(self, arguments: dict[str, Any]) -> list[int]:
        subjects = [
            *(("runs", index, self._main_frame.find_run_owner(index)) for index in arguments["runs"]),
            *(("nodes", index, self._main_frame.find_node_owner(index)) for index in arguments["nodes"]),
        ]
        line_counts: dict[int, int] = {}
        for frame in dict.fromkeys(owner for *_, owner in subjects):
            positions = [position for position, (*_, owner) in enumerate(subjects) if owner is frame]
            own_indexes = {
                key: [index for subject_key, index, owner in subjects if subject_key == key and owner is frame]
                for key in ("runs", "nodes")
            }
            counts = await frame.call_probe("ink", "inkBegin", {**arguments, **own_indexes})
            line_counts |= dict(zip(positions, counts, strict=True))
            self._pending.append((frame, positions))
        return [line_counts[position] for position in range(len(subjects))]
