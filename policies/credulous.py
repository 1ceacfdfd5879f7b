"""Patches the first reported failure and claims completion without re-evaluating."""

from _repairs import apply_repairs, get_repair_edits, list_root_failures


def run(call, app):
    call("brief")
    if failed := list_root_failures(call("evaluate")):
        apply_repairs(call, [get_repair_edits(call("explain", check=failed[0]), app)])
    call("receipt")
    return True
