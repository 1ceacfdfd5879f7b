from broker.core.plan import Table
from broker.rules import load_rule_class
from broker.rules.configurable_pack import ConfigurablePack

MEMBER_NAMES = (
    "overlap",
    "text-overflow",
    "raw-values",
    "images",
    "links",
    "dead-controls",
    "stuck-loading",
    "no-errors",
)


class Integrity(ConfigurablePack):
    """The faults that anyone sees at a glance. Each member is also a rule of the same name."""

    def get_measured_members(self, shared_keys: Table) -> dict[str, tuple[str, Table]]:
        keys = shared_keys | {"unreachable_hosts": "list"}
        return {name: (name, _select_supported_keys(name, keys)) for name in MEMBER_NAMES}


def _select_supported_keys(rule_name: str, keys: Table) -> Table:
    """Return the `keys` that the rule has. A console error belongs to no element, so `no-errors` has no `target`."""
    supported_keys = {field.alias or name for name, field in load_rule_class(rule_name).model_fields.items()}
    return {key: value for key, value in keys.items() if key in supported_keys}
