from typing import ClassVar

from broker.rules.configurable_pack import ConfigurablePack


class Slop(ConfigurablePack):
    """The marks of a generic, machine-made look. An approved style can trip any of them: switch those `off`.

    The five judged members are advisory. `set.headline.advisory = false` requires one, and `advisory = false` all.
    """

    prefix = "slop"
    questions: ClassVar[dict[str, str]] = {
        "headline": "Does the headline say what this is and who it is for?",
        "primary-action": "Is one action clearly the main one?",
        "voice": "Does the copy sound as if one person wrote it?",
        "proof": "Is the page free of figures and quotes that are vague or unattributed?",
        "imagery": "Is the page free of pictures that do not belong to this product?",
    }
