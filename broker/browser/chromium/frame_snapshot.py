"""Merge the snapshots of cross-origin frames into the main frame's, with indexes that all probes share."""

from contextlib import suppress
from typing import Any

from broker.browser.chromium.frame_probe import FrameProbe
from broker.browser.chromium.isolated_world import DocumentReplacedError, ProbeError

Json = dict[str, Any]


async def take_merged_snapshot(main_frame: FrameProbe) -> Any:
    frames = list(main_frame.iter_subtree())
    sizes: dict[str, list[int]] = {}
    # A parent reserves indexes for its children, so the children are measured first.
    for frame in reversed(frames[1:]):
        frame.nodes = frame.runs = frame.pieces = range(0)
        with suppress(DocumentReplacedError):
            standalone = await frame.world.call_function("snapshot", "snapshot", {"reserved": sizes})
            if "too_large" in standalone:
                return standalone
            # A frame that failed to load shows the browser's error page, which is not app content.
            sizes[frame.world.frame_id] = [len(standalone.get(table, ())) for table in ("nodes", "runs")]
    snapshot = await main_frame.world.call_function("snapshot", "snapshot", {"reserved": sizes})
    if "nodes" in snapshot:
        run_count = len(snapshot["runs"])
        await _merge_children(snapshot, main_frame, snapshot.pop("grafts", {}), sizes)
        await _align_runs(main_frame, run_count, first_piece=run_count)
    return snapshot


async def take_zoomed_snapshot(main_frame: FrameProbe) -> Any:
    """Return what `probe/zoomed.js` returns for a page without cross-origin frames."""
    for frame in main_frame.list_snapshot_frames():
        await frame.call_probe("zoomed", "saveIndexes", {})
    page = await take_merged_snapshot(main_frame)
    if "nodes" not in page:
        return page
    result = {"page": page, "was": [0] * len(page["nodes"]), "truncations": []}
    for frame in main_frame.list_snapshot_frames():
        nodes = frame.nodes or range(len(page["nodes"]))
        arguments = {"rows": page["nodes"][nodes.start : nodes.stop], "firstNode": nodes.start}
        comparison = await frame.call_probe("zoomed", "compareZoomed", arguments)
        result["was"][nodes.start : nodes.stop] = comparison["was"][nodes.start :]
        result["truncations"] += comparison["truncations"]
    return result


async def _merge_children(snapshot: Json, parent: FrameProbe, grafts: Json, sizes: dict[str, list[int]]) -> None:
    for frame_id, (owner_index, first_node, first_run) in grafts.items():
        node_count, run_count = sizes[frame_id]
        if not node_count:
            continue
        if (frame := parent.children.get(frame_id)) is None:
            raise DocumentReplacedError
        frame.nodes, frame.runs = range(first_node, first_node + node_count), range(first_run, first_run + run_count)
        arguments = {"reserved": sizes, "after": [first_node, first_run]}
        frame_snapshot = await frame.call_probe("snapshot", "snapshot", arguments)
        _merge_tables(snapshot, frame_snapshot, owner_index, frame)
        await _merge_children(snapshot, frame, frame_snapshot.get("grafts", {}), sizes)
        await _align_runs(frame, frame.runs.stop, frame.pieces.start)


async def _align_runs(frame: FrameProbe, run_count: int, first_piece: int) -> None:
    child_runs = [[frame_id, child.runs.start, child.runs.stop] for frame_id, child in frame.children.items()]
    arguments = {"runCount": run_count, "firstPiece": first_piece, "childRuns": child_runs}
    await frame.world.call_function("frames", "alignRuns", arguments)


def _merge_tables(snapshot: Json, frame_snapshot: Json, owner_index: int, frame: FrameProbe) -> None:
    if (len(frame_snapshot["nodes"]), len(frame_snapshot["runs"])) != (len(frame.nodes), len(frame.runs)):
        raise ProbeError("a cross-origin frame changed during the snapshot")
    pieces = frame_snapshot.get("pieces", [])
    # The rows that are reserved for nested frames are None.
    for row in filter(None, frame_snapshot["nodes"]):
        row[0] = owner_index if row[0] < 0 else row[0]
        row[2] += len(snapshot["styles"])
        row[3] += len(snapshot["attributes"])
    for row in filter(None, frame_snapshot["runs"] + pieces):
        row[1] += len(snapshot["fonts"])
    snapshot["nodes"][frame.nodes.start : frame.nodes.stop] = frame_snapshot["nodes"]
    snapshot["runs"][frame.runs.start : frame.runs.stop] = frame_snapshot["runs"]
    first_piece = len(snapshot["runs"]) + len(snapshot.get("pieces", ()))
    frame.pieces = range(first_piece, first_piece + len(pieces))
    if pieces:
        snapshot.setdefault("pieces", []).extend(pieces)
    for table in ("styles", "attributes", "fonts"):
        snapshot[table] += frame_snapshot[table]
    snapshot["reacts_to_scroll"] |= frame_snapshot["reacts_to_scroll"]
    if "may_render_on_scroll" in frame_snapshot:
        snapshot["may_render_on_scroll"] = True
