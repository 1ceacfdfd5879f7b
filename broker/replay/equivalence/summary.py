"""The equivalence result as Markdown, for the terminal and `reports/equivalence.md`."""

from tabulate import tabulate

from broker.replay.equivalence.search import EquivalenceResult
from broker.replay.equivalence.space import MAX_CHECK_COUNT, OUTCOMES_BY_CONDITION


def format_equivalence_report(result: EquivalenceResult) -> str:
    reduced_note = f" This is a reduced space; the whole one has up to {MAX_CHECK_COUNT}." * (
        result["checks"] < MAX_CHECK_COUNT
    )
    state_table = tabulate(result["by_state"].items(), ["State", "Combinations"], "github", intfmt=",")
    counterexample_rows = [(name, example or "NOT CAUGHT") for name, example in result["counterexamples"].items()]
    parts = [
        "# Equivalence of the compact and the full view",
        f"**{result['combinations']:,} combinations, {result['mismatches']} mismatches; "
        f"{result['mutants_caught']} of {result['mutants']} broken compactors caught.** Made by `broker equivalence`.",
        *(f"Mismatch: {example}" for example in result["examples"]),
        "## The space",
        f"Up to {result['checks']} checks, shared among requirements and contexts in every way.{reduced_note}\n"
        f"Each check is {', '.join(OUTCOMES_BY_CONDITION)}; each requirement is required or advisory.\n"
        "The latest attempt was never made, finished, did not finish or was overtaken by an edit,\n"
        "and each of its four identities matches or not. The contract is approved or not, and well-formed or not.",
        state_table,
        "## Broken compactors",
        tabulate(counterexample_rows, ["Compactor", "Smallest counterexample"], "github"),
    ]
    return "\n\n".join(parts) + "\n"
