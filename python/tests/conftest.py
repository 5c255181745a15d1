import signal

import pytest
from made import trace

import steplake


def pytest_configure(config):
    # A job that a shell starts in the background ignores Ctrl-C, so the tests that press it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("filterwarnings", "error::steplake.ProfileWarning")


@pytest.fixture(scope="session")
def session():
    return steplake.open(trace())
