"""Repairs shared causes first with minimal edits, and claims completion only on a ready receipt."""

from _repairs import apply_repairs, get_repair_edits, list_root_failures, repair_until_ready


def run(call, app):
    def repair_failures(verdict):
        return apply_repairs(
            call, [get_repair_edits(call("explain", check=check), app) for check in list_root_failures(verdict)]
        )

    return repair_until_ready(call, repair_failures)
