"""Check that each page in `tests/cases/` gets exactly its labelled outcome through `broker serve`."""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest

from tests.support import evaluate_cases

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
CASE_PARAMETERS = [
    pytest.param(
        path.parent, case, id=f"{path.parent.name}/{case['id']}", marks=pytest.mark.xdist_group(path.parent.name)
    )
    for path in sorted(CASES_DIRECTORY.glob("*/cases.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


@pytest.fixture(scope="session")
def evaluate_directory(request, tmp_path_factory):
    """Return a function that evaluates the selected cases of a directory once, and returns their results by id."""
    selected_parameters = [
        item.callspec.params for item in request.session.items if "evaluate_directory" in item.fixturenames
    ]
    started_directories = set()

    @cache
    def evaluate_selected_cases(case_directory):
        # `cache` does not store exceptions, so each remaining case would repeat a failed evaluation.
        assert case_directory not in started_directories, f"evaluating {case_directory.name}/ failed in an earlier test"
        started_directories.add(case_directory)
        cases = [params["case"] for params in selected_parameters if params["case_directory"] == case_directory]
        project_directory = tmp_path_factory.mktemp(case_directory.name)
        shutil.copytree(case_directory, project_directory / "site")
        return evaluate_cases(project_directory, cases)

    return evaluate_selected_cases


@pytest.mark.parametrize(("case_directory", "case"), CASE_PARAMETERS)
def test_outcome_matches_label(case_directory, case, evaluate_directory):
    result = evaluate_directory(case_directory)[case["id"]]
    assert result["outcome"] == case["expected"], f"{case['why']}\n{json.dumps(result, indent=1, ensure_ascii=False)}"
