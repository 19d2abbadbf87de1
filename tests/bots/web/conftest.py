import shutil

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from tests.bots.web.dashboard import AUTHORIZED, GENERAL, TOKEN, dashboard

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

expect.set_options(timeout=30_000)


@pytest.fixture
async def address(store, backtalk_config):
    async with dashboard(backtalk_config) as address:
        yield address


@pytest.fixture
async def client(address):
    async with aiohttp.ClientSession(address) as session:
        yield session


@pytest.fixture
def ask(client):
    async def ask(question, status=200, body=None, **parameters):
        body = {} if question == "people" and body is None else body
        response = await client.request(
            "GET" if body is None else "POST",
            f"/api/{question}",
            params={"channel": GENERAL.key} | parameters,
            json=body,
            headers=AUTHORIZED,
        )
        answer = await response.json()
        assert response.status == status, answer
        return answer if status == 200 else answer["error"]

    return ask


@pytest.fixture
async def page():
    """A tab that fails its test if a script throws or breaks the content security policy."""
    if not CHROMIUM:
        pytest.skip("The page's tests need Chromium on PATH.")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
        await browser.close()
        assert not faults


@pytest.fixture
def visit(page, address):
    return lambda place="", token=f"&token={TOKEN}": page.goto(f"{address}/#{place}{token}")
