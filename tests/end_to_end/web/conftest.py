import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.in_process_stack import TOKEN, local_site, servers
from tests.support.network_hosts import network_lock

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def site():
    with servers() as on:
        async with local_site(on) as client:
            yield client


@pytest.fixture(scope="module")
async def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield launched
        await launched.close()


@pytest.fixture(autouse=True)
def steady_network():
    with network_lock(changing=False):
        yield


@pytest.fixture
async def page(browser, site):
    """Every test also shows that the page throws nothing, breaks no policy and asks no other host."""
    context = await browser.new_context(base_url=site.url)
    opened = await context.new_page()
    opened.set_default_timeout(60_000)
    faults, requests = [], []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    opened.on("request", lambda request: requests.append(request))
    yield opened
    await context.close()
    assert not faults
    for request in requests:
        assert request.url.removeprefix("blob:").startswith(site.url)
        assert TOKEN not in request.url.partition("#")[0] + request.headers.get("referer", "")
