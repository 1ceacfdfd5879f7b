"""Tests of URL matching and project path handling."""

import json

import pytest

from broker.core.files import matches_globs
from broker.core.urls import matches_landing_url
from broker.errors import BrokerError
from broker.project.storage.journal import Journal
from broker.project.storage.revision import hash_file
from broker.project.storage.transaction import roll_back_unfinished_writes
from tests.support import write_file_tree


@pytest.mark.parametrize(
    ("url", "lands", "expected"),
    [
        ("/done/?error=1", "/done", True),
        ("/done.html?session=7&paid=yes", "/done?paid=yes", True),
        ("/done/?order=7", "/done?order=*", True),
        ("/#/done/?paid=yes", "/#/done?paid=yes", True),
        ("/done?paid=no", "/done?paid=yes", False),
        ("/done", "/done?paid=yes", False),
        ("/#/done?paid=no", "/#/done?paid=yes", False),
        ("/done#declined", "/done#paid", False),
    ],
)
def test_lands_requires_the_query_and_anchor_that_it_names(url, lands, expected):
    assert matches_landing_url(url, lands) is expected


@pytest.mark.parametrize("glob", [".", "./", "./site/", "site\\css"])
def test_directory_glob_matches_its_descendants(glob):
    assert matches_globs("site/css/main.css", [glob])


def test_an_undo_file_cannot_write_outside_the_project(tmp_path):
    outside_path = write_file_tree(tmp_path, {"outside.txt": "mine"}) / "outside.txt"
    undo = {"version": 1, "files": {"../outside.txt": {"before": "", "after": hash_file(outside_path)}}}
    project_directory = write_file_tree(tmp_path / "project", {".broker/undo.json": json.dumps(undo)})
    with pytest.raises(BrokerError, match="damaged"):
        roll_back_unfinished_writes(project_directory, Journal(project_directory / ".broker"))
    assert outside_path.read_text() == "mine"
