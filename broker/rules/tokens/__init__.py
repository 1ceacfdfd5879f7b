from broker.rules.configurable_pack import ConfigurablePack
from broker.rules.tokens.system import TokenPath


class Tokens(ConfigurablePack):
    """Colours, spacing, type and radii come from the design system.

    The tokens are in `file`: CSS variables, a Tailwind `@theme`, or DTCG JSON. With no `file` they are the page's own
    root variables. Values are compared, so a literal that equals a token passes, and so do the browser's defaults.
    Each result lists the consumers of every token, and a value left behind by a changed token is one finding that
    names the nearest token and every element that still has it.
    """

    prefix = "tokens"
    file: TokenPath = None
