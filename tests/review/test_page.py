"""The page in a real browser, driven by keyboard."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import watchog

expect.set_options(timeout=30_000)


class Page:
    def __init__(self, page):
        self.page, self.problems, self.requests = page, [], []
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda message: self.problems.append(message.text))
        page.on("request", lambda request: self.requests.append(request.url))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def open(self, url):
        self.page.goto(url)
        self.page.wait_for_selector("body[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_selector("body[aria-busy=false], dialog[open]")

    def fill_in(self, key, *texts):
        """Open a dialog with the key, and enter a text in it and in each that follows."""
        self.page.keyboard.press(key)
        for text, dialog in zip(texts, ("#palette", "#definition"), strict=False):
            self.page.wait_for_selector(f"{dialog}[open]")
            self.page.keyboard.type(text)
            self.page.keyboard.press("Enter")
        self.page.wait_for_selector("body[aria-busy=false]")


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield Page(playwright.chromium.launch(executable_path=chromium).new_page())


def test_a_whole_review(start, page):
    review = start("lake")
    page.open(review.url)
    expect(page["#undo"]).to_be_disabled()

    page.fill_in("f", "email orders-1")
    expect(page["#prompt"]).to_have_text("What is email?")
    expect(page["#reasons"]).to_contain_text("@example.org")
    page.press("Enter")
    expect(page["#toast"]).to_have_text("Saved 1 column as email")

    page.fill_in("f", "email orders-2")
    expect(page["#labelled"]).to_contain_text("orders-1.csv")
    page.press("ArrowRight", "0", "u")
    expect(page["#prompt"]).to_have_text("What is city?")
    expect(page["#n-labelled"]).to_have_text("1")
    page.fill_in("/", "country")
    page.fill_in("f", "total orders-2")
    page.press("s")
    expect(page["#toast"]).to_have_text("Skipped 1 column")

    page.fill_in("f", "order_ref orders-0")
    page.press("g")
    expect(page["#accept"]).to_contain_text("Accept for 5")
    page.fill_in("/", "order_code", "One of our orders.")
    expect(page["#n-labelled"]).to_have_text("7")
    expect(page["#training"]).to_have_text("Up to date")
    assert len(page["polyline.agreed"].get_attribute("points").split()) == 3

    page.fill_in("f", "order_ref orders-0")
    page.press("r", "x")
    expect(page["#prompt"]).to_have_text("How does customer relate to order_ref?")
    page.press("g")
    page.fill_in("/", "placed", "")

    page["text=Save model"].click()
    expect(page["#toast"]).to_have_text("Saved the model to watchog-model")
    annotation = watchog.annotate("unseen.csv", "watchog-model")
    assert [column.type for column in annotation.columns[:3:2]] == ["order_code", "email"]
    assert (1, 0, "placed") in [relation[:3] for relation in annotation.relations]
    labels = watchog.Annotator.load("watchog-model").tasks["types"].labels
    assert labels[-1].description == "One of our orders."

    with page.page.expect_download() as download:
        page.press("e")
    exported = {table.id: table for table in watchog.read_tables(download.value.path())}
    assert exported["lake/orders-2.csv"].types == {0: ["order_code"], 3: ["country"]}

    assert page.problems == []
    assert all(url.startswith(review.url) for url in page.requests)


def test_markup_stays_text_and_the_end_is_shown(start, page):
    markup = "<img src=x onerror=\"console.log('ran')\">"
    record = {"id": markup, "headers": [markup], "columns": [[markup, "\ud800"]]}
    Path("one.jsonl").write_text(json.dumps(record))
    review = start("one.jsonl", "--fresh")
    page.open(review.url)
    expect(page["#grid td"].first).to_have_text(markup)
    page.fill_in("/", markup, markup)
    expect(page["#finished"]).to_be_visible()
    page.fill_in("f", "img")
    expect(page["#grid .chip"]).to_have_text(markup)
    expect(page["#training"]).to_have_text("Up to date")
    expect(page["main img, dialog img"]).to_have_count(0)
    assert page.problems == []

    expect(page["#why"]).to_have_attribute("aria-busy", "false")
    review.kill()
    page.press("0")
    expect(page["#toast"]).to_contain_text("that was not saved")
