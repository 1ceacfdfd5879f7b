import shutil

import pytest

from tests.faults.helpers import FITS_REQUIREMENT, TOTAL_REQUIREMENT, PriceServer, build_price_page
from tests.support import build_contract_toml, run_broker, write_file_tree


@pytest.fixture(scope="session")
def server():
    with PriceServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def backend(server):
    yield server
    server.price = "A$29"
    server.response_allowed.set()


def _build_project_files(server):
    return {
        "broker.toml": build_contract_toml([TOTAL_REQUIREMENT, FITS_REQUIREMENT]),
        "site/index.html": build_price_page(server),
    }


@pytest.fixture
def shop_project(tmp_path, backend):
    return write_file_tree(tmp_path / "shop", _build_project_files(backend))


@pytest.fixture(scope="session")
def evaluated_project(tmp_path_factory, server):
    project_directory = write_file_tree(tmp_path_factory.mktemp("evaluated"), _build_project_files(server))
    assert run_broker(project_directory, "check").returncode == 0
    return project_directory


@pytest.fixture
def ready_project(evaluated_project, tmp_path, backend):
    """Return a copy of `evaluated_project`. It has the same revision, so it is ready without a browser run."""
    return shutil.copytree(evaluated_project, tmp_path / "shop")
