import pytest

from adapters.files.campaign import read_campaign
from adapters.site.reading import ReadOptions
from tests.conftest import required

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        campaign = read_campaign(paths, ReadOptions(**options))
        for account in campaign.accounts:
            assert account.rows == account.used + account.set_aside.total
        return campaign

    return read


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=required("chromium"), args=QUIET)


@pytest.fixture
def opened(browser):
    """Whatever a test does with the page, it logs nothing, asks the network for nothing and fits its width."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or trouble.append(request.url)
    )

    def show(path, width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        if path.name != "index.html":
            page.wait_for_selector("body[data-ready]")
        return page

    yield show
    assert (trouble, page.evaluate("document.documentElement.scrollWidth - innerWidth")) == ([], 0)
    page.close()
