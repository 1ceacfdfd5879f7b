"""The recommended next step for each reason of an indeterminate result."""

from broker.core.verdict.results import UnknownReason

_RETRY_ADVICE = "Call evaluate again."
_OWNER_ACTION_PREFIX = "Hand back with receipt: "

NEXT_STEP_BY_REASON = {
    UnknownReason.NOT_RUN: _RETRY_ADVICE,
    UnknownReason.INTERRUPTED: _RETRY_ADVICE,
    UnknownReason.DUPLICATED: _RETRY_ADVICE,
    UnknownReason.FLAKY: (
        "It failed on these same files. Remove what varies (time, chance, a race); a retry is no repair. "
        "If the fix was outside the files (a database, a backend), hand back: the owner runs `broker approve`."
    ),
    UnknownReason.NOT_TESTED: _OWNER_ACTION_PREFIX + "a person checks this, then runs `broker attest`.",
    UnknownReason.NOT_LOADED: "Explain the check 'loads' in this context, and repair that first.",
    UnknownReason.BROWSER_FAILED: "Call evaluate again; if it fails again, run `broker setup`.",
    UnknownReason.SERVER_DOWN: "Start the app at the contract's url, then evaluate.",
    UnknownReason.APP_FAILED: "Run the contract's build or start command, and repair what it reports.",
    UnknownReason.MOCK_UNUSED: "Make the state's steps send that request, with the URL and method that the mock names.",
    UnknownReason.TIMED_OUT: "Look for a script or request that never ends, then evaluate again.",
    UnknownReason.TOO_LARGE: "Show less at once, or have the owner check a smaller state.",
    UnknownReason.RULE_CRASHED: _OWNER_ACTION_PREFIX + "this is a fault in the broker, not in the page.",
    UnknownReason.BAD_TARGET: _OWNER_ACTION_PREFIX + "the owner must correct the target in the contract.",
    UnknownReason.AMBIGUOUS_TARGET: "Give the elements distinct names, or have the owner add near or each.",
    UnknownReason.AMBIGUOUS_AMOUNT: "Show one current amount there: strike out old prices, and set the page's lang.",
    UnknownReason.NOT_EXAMINED: "Make that part readable, or have the owner follow `why` or add except.",
    UnknownReason.AXE_INCOMPLETE: "axe-core could not decide: simplify the markup named, or have a person check it.",
    UnknownReason.NO_DESIGN: _OWNER_ACTION_PREFIX + "the owner must approve a design to compare with.",
    UnknownReason.NO_TOKENS: "Define the design tokens, or have the owner name their file in the contract.",
    UnknownReason.JUDGE_UNSURE: "Make the answer plainer on the page, or have a person run `broker attest`.",
    UnknownReason.NO_JUDGEMENT: _OWNER_ACTION_PREFIX + "the owner must name a model, or run `broker attest`.",
}
