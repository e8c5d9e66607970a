"""The catalogue's page, in a real browser."""

import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import watchog

SHOP = Path(__file__).parents[2] / "examples" / "shop"
MARKUP = "</script><img src=x onerror=alert(1)><!--"
RULES = """
[[rule]]
header = "Domicílio"
type = "postal_code"
"""


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    root = tmp_path_factory.mktemp("page")
    lake = shutil.copytree(SHOP, root / "lake")
    (lake / "odd.csv").write_text(f"Domicílio,=1+1,{MARKUP}\n" + "1100,2,3\n4200,5,6\n", "utf-8")
    (lake / "wide.csv").write_text(
        ",".join(f"reading_{n}" for n in range(120)) + "\n" + ",".join(["1.5"] * 120)
    )
    (lake / "broken.csv").write_text('a,b\n"never closed,1\n')
    (lake / "README.md").write_text("# About\n")
    (root / "rules.toml").write_text(RULES, "utf-8")
    watchog.scan(lake, root / "out", rules=root / "rules.toml", workers=1)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(), (root / "out/catalogue.html").as_uri()
        browser.close()


@pytest.fixture
def page(opened):
    """At the overview. It may load nothing else, and may report no problem."""
    page, url = opened
    problems = []
    page.on("request", lambda x: x.url.startswith((url, "blob:")) or problems.append(x.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.goto(url)
    yield page
    assert not problems


def names(page):
    return page.locator("tbody a.name")


def test_search_filters_and_history(page):
    page.keyboard.press("/")
    page.keyboard.type("zip")
    expect(names(page)).to_have_text(["Domicílio"])
    page.locator("#search").fill("DOMICILIO")
    expect(names(page)).to_have_text(["Domicílio"])

    page.get_by_text("Clear all").click()
    page.locator("#type summary").click()
    page.locator("#type [value=email]").check()
    page.locator("#type [value=postal_code]").check()
    page.keyboard.press("Escape")
    expect(page.locator("#type summary")).to_be_focused()
    expect(names(page)).to_have_text(["email", "Domicílio", "email"])
    page.go_back()
    expect(names(page)).to_have_text(["email", "email"])
    page.go_forward()
    page.reload()
    expect(names(page)).to_have_count(3)

    shown = page.locator("tbody [data-label=Confidence]").first.inner_text()
    for bound in ("min", "max"):
        page.locator(f"[name={bound}]").fill(shown.removesuffix("%"))
    expect(names(page).first).to_have_text("email")


def test_a_list_grows_and_downloads_whole(page):
    page.get_by_role("link", name="Columns", exact=True).click()
    expect(names(page)).to_have_count(100)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        headers = [row["header"] for row in csv.DictReader(file)]
    assert len(headers) == 142 and {"'=1+1", MARKUP} < set(headers)
    page.get_by_text("Show more").press("Enter")
    expect(page.locator("tbody tr").nth(100)).to_be_focused()
    expect(names(page)).to_have_count(142)
    expect(page.get_by_text(MARKUP)).to_be_visible()


def test_gaps_and_joins_can_be_followed_by_keyboard_on_a_phone(page):
    page.set_viewport_size({"width": 400, "height": 800})
    page.locator("a:has-text('Inputs that failed')").press("Enter")
    expect(page.locator("tbody")).to_contain_text("never closed")
    page.go_back()
    expect(page.locator("a:has-text('Inputs that failed')")).to_be_focused()

    page.get_by_role("link", name="Tables", exact=True).press("Enter")
    page.get_by_role("link", name="orders", exact=True).press("Enter")
    page.locator("a.node:has-text('approved_by')").press("Enter")
    expect(page.get_by_role("heading", name="users")).to_be_focused()
    expect(page.locator(".centre")).to_contain_text("manager_id → id")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
