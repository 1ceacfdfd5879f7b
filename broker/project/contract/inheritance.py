"""Resolves `from` between states."""

from collections.abc import Mapping

import orjson

from broker.core.hashing import compute_digest
from broker.core.plan import Table, expand_state, is_path_glob

MAX_INLINED_BYTES = 2_000_000
"""Above this total, inherited steps and mocks are stored once, because copies grow with states × chain length."""


def resolve_states(
    tables: Mapping[str, Table], chains: Mapping[str, list[str]]
) -> tuple[dict[str, Table], dict[str, Table]]:
    """Return the plan's `states` and `bases`. Each of `chains` lists a state's name, then its ancestors' names."""
    bases: dict[str, Table] = {}
    digests: dict[str, str] = {}
    states: dict[str, Table] = {}
    sizes = {name: len(orjson.dumps([*table["steps"], *table["mock"]])) for name, table in tables.items()}
    for name in sorted(chains, key=lambda name: len(chains[name])):
        states[name] = tables[name]
        if chains[name][1:] and is_path_glob(tables[name]["path"]):
            states[name] = _attach_setup(expand_state(states[chains[name][1]], bases), tables[name])
        elif chains[name][1:]:
            parent = chains[name][1]
            if parent not in digests:
                base = {key: value for key, value in states[parent].items() if key in ("steps", "mock", "base")}
                digests[parent] = compute_digest(base)
                bases[digests[parent]] = base
            states[name] = _inherit_settings(states[parent], tables[name]) | {"base": digests[parent]}
    if sum(sizes[ancestor] for chain in chains.values() for ancestor in chain[1:]) > MAX_INLINED_BYTES:
        return {name: states[name] for name in tables}, bases
    return {name: expand_state(states[name], bases) for name in tables}, {}


def _attach_setup(parent: Table, own: Table) -> Table:
    """Return the crawled state `own`, whose pages start with the storage that one run of `parent` leaves."""
    settings = {key: value for key, value in parent.items() if key not in ("lands", "redirects", "skip")}
    state = settings | own | {"mock": own["mock"] + parent["mock"]}
    return state if is_path_glob(parent["path"]) else state | {"setup": parent}


def _inherit_settings(parent: Table, own: Table) -> Table:
    state = {key: value for key, value in parent.items() if key != "lands"} | own | {"path": parent["path"]}
    if "lands" in parent and not own["steps"]:
        state.setdefault("lands", parent["lands"])
    elif "lands" in parent:
        # The base state sets `lands`, so the initial navigation may redirect in the derived state too.
        state["redirects"] = True
    return state
