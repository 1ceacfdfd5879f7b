from broker.rules.configurable_pack import ConfigurablePack


class Calm(ConfigurablePack):
    """Six principles of a calm interface: Gestalt, signal to noise, Fitts, Hick, content against chrome, and load."""

    prefix = "calm"
