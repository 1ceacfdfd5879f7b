"""Coverage-guided fuzzing: `pip install atheris`, then `python -m tests.faults.fuzz requests|targets|amounts SECONDS`.

A failing input is printed and saved in the temporary directory. Add it to test_parsers.py as a regression test.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["broker"]):
    from broker import tools
    from broker.tools.calculate import CALCULATORS
    from tests.faults import parsers

    WORDS = [*tools.TOOLS, *CALCULATORS]
    for model in [
        *(tool.arguments_model for tool in tools.TOOLS.values()),
        *(calculator.model for calculator in CALCULATORS.values()),
    ]:
        WORDS += model.model_fields

EDGE_CASE_VALUES = [None, True, 0, -1, 0.5, 1e308, 2**63, "", "\0", "../a", "é" * 300, [], [0], [""], {}, {"a": {}}]


def build_request(line):
    """If `line` starts with a digit, build a JSON request from its bytes. Random bytes are rarely valid JSON."""
    if not line[:1].isdigit():
        return line
    request = parsers.REQUESTS[line[0] % len(parsers.REQUESTS)]
    args, provider = dict(request.get("args", {})), atheris.FuzzedDataProvider(line[1:])
    while provider.remaining_bytes():
        values = [
            *EDGE_CASE_VALUES,
            provider.PickValueInList(WORDS),
            provider.ConsumeUnicodeNoSurrogates(6),
            provider.ConsumeInt(2),
        ]
        args[provider.PickValueInList([*args, *args, *WORDS])] = provider.PickValueInList(values)
    return json.dumps({**request, "args": args}).encode()


def main(name, seconds):
    temp_directory = Path(tempfile.mkdtemp(prefix="fuzz-"))
    check_request = parsers.RequestChecker(temp_directory / "project")
    check, seeds = {
        "requests": (
            lambda line: check_request(build_request(line)),
            [*map(json.dumps, parsers.REQUESTS), *"0123456789"],
        ),
        "targets": (lambda text: parsers.check_target_parser(text.decode(errors="ignore")), parsers.TARGETS),
        "amounts": (lambda text: parsers.check_amount_parser(text.decode(errors="ignore")), parsers.AMOUNTS),
    }[name]
    (temp_directory / "seeds").mkdir()
    for index, seed in enumerate(seeds):
        (temp_directory / "seeds" / str(index)).write_text(seed, encoding="utf-8")
    options = [
        f"-max_total_time={seconds}",
        "-timeout=120",
        f"-artifact_prefix={temp_directory}/",
        str(temp_directory / "seeds"),
    ]
    atheris.Setup([sys.argv[0], *options], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
