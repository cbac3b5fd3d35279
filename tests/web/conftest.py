import pytest

from support.page import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with browser.new_context(timezone_id="Asia/Shanghai") as context:
        context.set_default_timeout(60_000)
        yield context.new_page()
