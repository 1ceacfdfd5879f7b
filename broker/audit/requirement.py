"""Format a finding as TOML to append to `broker.toml`."""

from collections.abc import Sequence

import tomlkit

from broker.core.plan import Table


def format_requirement_toml(name: str, keys: Table, paths: Sequence[str], steps: Sequence[Table] = ()) -> str:
    """Return a requirement and its states as TOML. State names are prefixed with `name` to avoid clashes."""
    step_array = tomlkit.array()
    for step in steps:
        inline_table = tomlkit.inline_table()
        inline_table.update({key: value.replace("${", "$${") for key, value in step.items()})
        step_array.append(inline_table)
    states = {
        f"{name}-{number}": {"path": path} | ({"steps": step_array} if steps else {})
        for number, path in enumerate(dict.fromkeys(paths), 1)
    }
    state_names = tomlkit.item(list(states)).multiline(len(states) > 1)
    return tomlkit.dumps({"states": states, "require": [{"id": name, **keys, "states": state_names}]})
