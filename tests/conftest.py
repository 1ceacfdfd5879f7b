import os

import pytest
from hypothesis import settings

from tests.models.provider_server import ProviderServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Allow bytecode caching: the suite starts hundreds of processes, and each would recompile the package.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture
def provider():
    with ProviderServer() as server:
        yield server
