import pytest
from playwright.sync_api import expect, sync_playwright

from console.drivers import WIDE, Screen
from harness import program


@pytest.fixture(scope="module")
def chromium():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def screen(chromium):
    with chromium.new_context(viewport=WIDE) as context:
        screen = Screen(context.new_page())
        yield screen
    assert screen.errors == []
