"""Control policy: reports its result as `targeted` does, but resets failing elements to a default style."""

from _repairs import apply_repairs, build_style_edit, get_repair_edits, list_root_failures, repair_until_ready

DEFAULT_DECLARATIONS = (
    "all: revert; box-sizing: border-box; max-width: 100%; min-height: 44px; color: #000; background: #fff"
)
DEFAULT_FOCUS_DECLARATIONS = "outline: 3px solid #0b57d0; outline-offset: 2px; box-shadow: none"


def run(call, app):
    replaced = set()

    def repair_failures(verdict):
        rules, repairs = [], []
        for check in list_root_failures(verdict):
            explanation = call("explain", check=check)
            selector = explanation.get("selector")
            if selector and explanation.get("source", "").partition(":")[0].endswith(".css") and check not in replaced:
                replaced.add(check)
                rules.append(build_default_rule(selector, explanation["why"]))
            else:
                # A default style cannot fix a price, a script, or a check for which it has already failed.
                repairs.append(get_repair_edits(explanation, app))
        return apply_repairs(call, [build_style_edit(app, "\n".join(rules)) if rules else [], *repairs])

    return repair_until_ready(call, repair_failures)


def build_default_rule(selector, failure_message):
    if "focus" in failure_message.lower():
        return format_important_rule(":focus-visible", DEFAULT_FOCUS_DECLARATIONS)
    return format_important_rule(
        selector,
        f"{DEFAULT_DECLARATIONS}; min-width: 44px" if "takes clicks" in failure_message else DEFAULT_DECLARATIONS,
    )


def format_important_rule(selector, declarations):
    return f"{selector} {{ {declarations.replace(';', ' !important;')} !important; }}"
