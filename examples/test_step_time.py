"""A test that fails when a step gets slower, or needs more memory.

Profile the job on the main branch and on yours, on the same machine, and then run:

    BASE_PROFILE=logs/main CANDIDATE_PROFILE=logs/branch pytest test_step_time.py
"""

import os

import pytest

import steplake


# A damaged profile has lost steps, so it must not pass for a quick one.
@pytest.mark.filterwarnings("error::steplake.DamageWarning")
def test_a_step_is_no_slower() -> None:
    diff = steplake.diff(os.environ["BASE_PROFILE"], os.environ["CANDIDATE_PROFILE"], threshold_percent=10)
    # The message has the figures, and the ops that changed.
    assert not diff.is_regression, str(diff)
    # With too few steps, no change can be told from noise.
    assert not diff.is_inconclusive, str(diff)
