import pytest
from made import trace

import steplake


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::steplake.ProfileWarning")


@pytest.fixture(scope="session")
def session():
    return steplake.open(trace())
