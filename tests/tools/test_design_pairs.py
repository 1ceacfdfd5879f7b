import asyncio
import os
import shutil
from pathlib import Path

import pytest

from broker.session.session import Session
from tests.support import ServeProcess
from tests.tools import design_pairs as pairs

DESKTOP_VIEWPORT = {"width": 1280, "height": 720}
THIRD_PARTY_ENV_VARS = ("BROKER_TEST_SB_ADMIN", "BROKER_TEST_TABLER", "BROKER_TEST_PYTHON_DOCS")


def test_checkout_pairs_get_expected_verdicts(tmp_path):
    shutil.copytree(pairs.FIXTURE_PAGES_DIRECTORY, tmp_path / "site")
    pairs.approve_pages(tmp_path, ["checkout.html"], {"width": 360, "height": 640})
    mismatches = {
        pair.name: reply
        for pair, reply in pairs.iter_compare_replies(tmp_path, pairs.CHECKOUT_PAIRS)
        if reply["verdict"] != pair.verdict
    }
    assert mismatches == {}


@pytest.mark.slow
@pytest.mark.skipif(
    not all(map(os.environ.get, THIRD_PARTY_ENV_VARS)), reason=f"needs directories in {', '.join(THIRD_PARTY_ENV_VARS)}"
)
def test_accuracy_on_all_pairs_and_stability_across_reloads(tmp_path):
    """Run with -s to print the accuracy metrics."""
    shutil.copytree(pairs.FIXTURE_PAGES_DIRECTORY, tmp_path / "site")
    pairs.copy_third_party_pages(*(Path(os.environ[name]) for name in THIRD_PARTY_ENV_VARS), tmp_path / "site")
    all_pairs = [*pairs.THIRD_PARTY_PAIRS, *pairs.CHECKOUT_PAIRS]
    pairs.approve_pages(tmp_path, {pair.page for pair in all_pairs}, DESKTOP_VIEWPORT)
    rows, session = [], Session(tmp_path)
    with asyncio.Runner() as loop:
        for pair, reply in pairs.iter_compare_replies(tmp_path, all_pairs):
            rows.append((pair, reply["verdict"], loop.run(pairs.classify_by_pixel_thresholds(session, pair.page))))
            print(pair.name, pair.verdict, *rows[-1][1:], reply, flush=True)
        loop.run(session.close())
    correct_counts, missed_counts = {}, {}
    for column, name in enumerate(("compare", "pixel thresholds"), 1):
        correct_counts[name] = sum(row[column] == row[0].verdict for row in rows)
        missed_counts[name] = sum(row[0].critical and row[column] in (pairs.MATCH, pairs.EXPECTED) for row in rows)
    print(
        f"right of {len(rows)}: {correct_counts}; "
        f"missed of {sum(pair.critical for pair in all_pairs)} critical: {missed_counts}"
    )
    assert correct_counts["compare"] >= 0.95 * len(rows) and missed_counts["compare"] == 0
    with ServeProcess(tmp_path) as broker:
        assert [broker.call("compare", state="admin-index")["verdict"] for _ in range(20)] == [pairs.MATCH] * 20
