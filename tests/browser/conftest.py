"""The browsers and the command."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver
from tabs import ChromiumTab, FirefoxTab

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "target/browser-tools"
SHARED = ROOT.parent / "shared/profiles"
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


@pytest.fixture(scope="session")
def chromium_tab(browser):
    return ChromiumTab(browser)


@pytest.fixture(scope="session")
def firefox_tab():
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = os.environ.get("FIREFOX") or shutil.which("firefox-esr")
    options.enable_bidi = True
    # With a driver named, Selenium does not look for one to download.
    service = webdriver.FirefoxService(str(TOOLS / "geckodriver/bin/geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield FirefoxTab(driver)


def quietly(tab):
    tab.noise.clear()
    yield tab
    assert tab.noise == []


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """A tab of each browser in turn. The test fails if a page logs, throws or requests anything."""
    yield from quietly(request.getfixturevalue(f"{request.param}_tab"))


@pytest.fixture
def chromium(chromium_tab):
    """For what does not depend on the browser."""
    yield from quietly(chromium_tab)


@pytest.fixture(scope="session")
def steplake():
    """Runs the command in `samples/`."""
    return lambda *words: subprocess.run([ROOT / "target/debug/steplake", *words], cwd=ROOT / "samples", check=True)


@pytest.fixture(scope="session")
def report(steplake, tmp_path_factory):
    """Gives the file of a source's report, which it makes once. `shared:` begins a path under the shared profiles."""

    @functools.cache
    def make(source, *flags):
        if str(source).startswith("shared:"):
            if not SHARED.is_dir():
                pytest.skip(f"there is no {SHARED}, which holds the profiles that may not be copied here")
            source = SHARED / source.removeprefix("shared:")
        path = tmp_path_factory.mktemp("report") / "report.html"
        steplake("report", "-o", path, *flags, source)
        return path

    return make
