"""The browser and the command."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        # Playwright turns the sandbox off by itself, which Chromium needs when run as root.
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"), args=FLAGS
        )


@pytest.fixture
def steplake():
    """Runs the command in `samples/`."""
    return lambda *words: subprocess.run([ROOT / "target/debug/steplake", *words], cwd=ROOT / "samples", check=True)
