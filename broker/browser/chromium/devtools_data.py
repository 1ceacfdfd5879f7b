"""Supply a probe with what only DevTools can read. `probe/devtools_data.js` requests and stores it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from broker.browser.chromium.isolated_world import IsolatedWorld

_UNNUMBERED_LIST_STYLES = ("none", "disc", "circle", "square")


async def supply_closed_shadow_roots(world: "IsolatedWorld") -> None:
    while document_id := await world.evaluate("takeUnscannedDocument()", by_value=False):
        await reveal_closed_shadow_roots(world, document_id)


async def reveal_closed_shadow_roots(world: "IsolatedWorld", document_id: str) -> None:
    """Make the closed shadow roots of the document with object id `document_id` look open in `world`."""
    # The markup is much cheaper to transfer than the node tree, and most documents have no closed root.
    markup = await world.send("DOM.getOuterHTML", objectId=document_id, includeShadowDOM=True)
    if 'shadowrootmode="closed"' in markup["outerHTML"]:
        tree = await world.send("DOM.describeNode", objectId=document_id, depth=-1, pierce=True)
        await _call_with_nodes(world, "addClosedShadowRoots", [], _iter_closed_root_ids(tree["node"]))


async def supply_counter_texts(world: "IsolatedWorld") -> None:
    snapshot = await world.send("DOMSnapshot.captureSnapshot", computedStyles=["content", "list-style-type"])
    texts: dict[int, dict[str, str]] = {}
    for document in snapshot["documents"]:
        texts |= _read_counter_texts(document, snapshot["strings"])
    await _call_with_nodes(world, "setCounterTexts", [list(texts.values())], texts)


SUPPLIERS = {"closed_shadow_roots": supply_closed_shadow_roots, "counter_texts": supply_counter_texts}


def _iter_closed_root_ids(document: dict[str, Any]) -> Iterator[int]:
    pending = [document]
    while pending:
        node = pending.pop()
        if node.get("shadowRootType") == "closed":
            yield node["backendNodeId"]
        pending += [*node.get("children", ()), *node.get("shadowRoots", ())]


def _read_counter_texts(document: dict[str, Any], strings: list[str]) -> dict[int, dict[str, str]]:
    """Return the text of each pseudo-element with a counter or quote mark, by backend node id and pseudo name."""
    nodes, layout = document["nodes"], document["layout"]
    pseudo_types = dict(zip(nodes["pseudoType"]["index"], nodes["pseudoType"]["value"], strict=True))
    fragments: defaultdict[int, list[str]] = defaultdict(list)
    first_letters: dict[tuple[float, ...], str] = {}
    boxes: dict[int, tuple[list[int], tuple[float, ...]]] = {}
    for index, text, styles, bounds in zip(
        layout["nodeIndex"], layout["text"], layout["styles"], layout["bounds"], strict=True
    ):
        if index in pseudo_types:
            boxes.setdefault(index, (styles, tuple(bounds[:2])))
            if text >= 0 and strings[pseudo_types[index]] == "first-letter":
                first_letters[tuple(bounds[:2])] = strings[text]
            elif text >= 0:
                fragments[index].append(strings[text])
    texts: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for index, (styles, position) in boxes.items():
        name, (content, list_style) = strings[pseudo_types[index]], (strings[style] for style in styles)
        is_computed = "counter" in content or content in ("open-quote", "close-quote")
        if is_computed or (name == "marker" and list_style not in _UNNUMBERED_LIST_STYLES):
            # `::first-letter` takes its character out of the generated content that it starts.
            prefix = first_letters.get(position, "") if name == "before" else ""
            texts[nodes["backendNodeId"][nodes["parentIndex"][index]]][f"::{name}"] = prefix + "".join(fragments[index])
    return texts


async def _call_with_nodes(world: "IsolatedWorld", function: str, values: list[Any], node_ids: Iterable[int]) -> None:
    """Call `function` with `values`, then one argument for each of `node_ids`: the node, or null if inaccessible."""
    handles = await asyncio.gather(
        *(
            world.send("DOM.resolveNode", backendNodeId=node_id, executionContextId=world.context_id)
            for node_id in node_ids
        ),
        return_exceptions=True,
    )
    object_ids = [handle["object"].get("objectId") if isinstance(handle, dict) else None for handle in handles]
    await world.send(
        "Runtime.callFunctionOn",
        functionDeclaration=function,
        executionContextId=world.context_id,
        arguments=[
            *({"value": value} for value in values),
            *({"objectId": object_id} if object_id else {"value": None} for object_id in object_ids),
        ],
    )
