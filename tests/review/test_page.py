"""The page in a real browser."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import watchog
from watchog.catalogue import read_catalogue
from watchog.labels import LabelStore
from watchog.labels.export import read_definitions
from watchog.model.task import Label
from watchog.review.routes import application
from watchog.review.scan import Scan
from watchog.review.server import Server, listen
from watchog.review.trainer import Destination
from watchog.table import Table

expect.set_options(timeout=30_000)


class Page:
    def __init__(self, page):
        self.page, self.problems, self.requests = page, [], []
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda message: self.problems.append(message.text))
        page.on("request", lambda request: self.requests.append(request.url))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]")

    def open(self, url):
        self.page.goto(url)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def fill_in(self, key, *texts):
        """Open a dialog with the key, and enter a text in it and in each that follows."""
        self.page.keyboard.press(key)
        for text, dialog in zip(texts, ("#palette", "#definition"), strict=False):
            self.page.wait_for_selector(f"{dialog}[open]")
            self.page.keyboard.insert_text(text)
            self.page.keyboard.press("Enter")
        self.settle()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with closing(browser.new_context()) as context:
        yield Page(context.new_page())


@pytest.fixture
def serve(lake, open_session):
    """Serve in this process, which is quicker to start. Each call stops the server before it."""
    with ExitStack() as stack:

        def start(source=None, port=0, **keywords):
            stack.close()
            session = open_session(source or list(watchog.read_tables(lake)), **keywords)
            stack.callback(session.trainer.close)
            app = application(session, Destination(None, False, None, None))
            return stack.enter_context(Server(app, stack.enter_context(listen(port)))).guard.url

        yield start


def stored():
    """The store's answers, by file name and columns."""
    answers = LabelStore("my.labels").read().standing().values()
    return {(Path(x.snapshot.table.id).stem, *x.columns): x.label for xs in answers for x in xs}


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
    expect(page["#toast"]).to_contain_text("placed")
    page.fill_in("f", "order_ref orders-1")
    page.press("r", "x")
    expect(page["#prompt"]).to_have_text("How does customer relate to order_ref?")
    page.fill_in("/", "placed")

    page["text=Save model"].click()
    expect(page["#saved-path"]).to_have_text(str(Path("watchog-model").resolve()))
    expect(page["#saved-command"]).to_contain_text("watchog annotate FILE --model ")
    page.press("Escape")
    annotation = watchog.annotate("unseen.csv", "watchog-model")
    assert [column.type for column in annotation.columns[:3:2]] == ["order_code", "email"]
    assert (1, 0, "placed") in [relation[:3] for relation in annotation.relations]
    labels = watchog.Annotator.load("watchog-model").tasks["types"].labels
    assert labels[-1].description == "One of our orders."

    Path("watchog-model/notes.txt").write_text("Mine.")
    page.click("Save model")
    expect(page["#saved-title"]).to_have_text("Updated the model")
    page.press("Escape")
    assert Path("watchog-model/notes.txt").exists() and not Path("watchog-model-2").exists()

    with page.page.expect_download() as download:
        page.press("e")
    exported = {table.id: table for table in watchog.read_tables(download.value.path())}
    assert exported["lake/orders-2.csv"].types == {0: ["order_code"], 3: ["country"]}

    assert page.problems == []
    assert all(url.startswith(review.url) for url in page.requests)


def test_markup_stays_text_and_the_end_is_shown(serve, page):
    markup = "<img src=x onerror=\"console.log('ran')\">"
    page.open(serve([Table(markup, [[markup, "\ud800"]], [markup])], fresh=True))
    expect(page["#grid td"].first).to_have_text(markup)
    page.fill_in("/", markup, markup)
    expect(page["#finished"]).to_be_visible()
    page.fill_in("f", "img")
    expect(page["#grid .chip"]).to_have_text(markup)
    expect(page["#training"]).to_have_text("Up to date")
    for key, dialog in {"h": "#palette", "l": "#labels", "v": "#values"}.items():
        page.page.keyboard.press(key)
        expect(page[dialog]).to_contain_text(markup)
        page.press("Escape")
    expect(page["img"]).to_have_count(0)
    assert page.problems == []


def test_a_double_click_is_one_answer(serve, page):
    page.open(serve())
    # The pause lets the next question come up between the two clicks.
    page[".candidate"].first.dblclick(delay=300)
    page.settle()
    assert len(stored()) == 1


def test_none_in_reverse_leaves_a_relation_standing(serve, page):
    page.open(serve())
    page.fill_in("f", "order_ref orders-0")
    page.press("r")
    page.fill_in("/", "placed_by", "")
    page.fill_in("h", "placed_by")
    page.press("x", "0")
    expect(page["#toast"]).to_contain_text("placed_by stays")
    assert stored() == {("orders-0", 0, 1): "placed_by"}
    page.fill_in("h", "placed_by")
    page.press("0")
    assert stored() == {("orders-0", 0, 1): "other"}


def test_undo_reverses_a_skip_and_says_so(serve, page):
    page.open(serve())
    for text in ("email orders-0", "city orders-0"):
        page.fill_in("f", text)
        page.press("0")
    page.fill_in("f", "email orders-0")
    page.press("s", "u")
    expect(page["#toast"]).to_have_text("Undid skipping email")
    assert len(stored()) == 2
    page.press("u")
    expect(page["#toast"]).to_have_text("Undid saving city as none")
    assert stored() == {("orders-0", 2): "other"}


def test_none_in_the_box_is_the_none_answer_and_no_type_is_made_by_accident(serve, page):
    page.open(serve())
    page.fill_in("/", "None")
    assert list(stored().values()) == ["other"]
    page.page.keyboard.press("/")
    page["#query"].fill("emial")
    page.page.keyboard.press("Enter")
    page["#definition [name=name]"].fill("none")
    page.click("Create and apply")
    expect(page["#definition-problem"]).to_contain_text("means that no label fits")
    page.press("Escape")
    assert (len(stored()), LabelStore("my.labels").read().new_labels) == (1, {})


def test_an_answer_in_a_tab_from_before_a_restart_is_kept_and_handed_over(serve, page, lake):
    url = serve()
    page.open(url)
    page.fill_in("f", "city orders-1")
    # The same port, so that the old address is refused. The tables get other numbers.
    url = serve(list(watchog.read_tables(lake))[1:], port=urlsplit(url).port)
    page.fill_in("/", "country")
    expect(page["#unsaved"]).to_contain_text("1 answer not saved, and kept here: city as country.")
    expect(page["#unsaved"]).to_contain_text("paste the address")
    expect(page["#training span"]).to_be_hidden()
    assert stored() == {}

    page["#reconnect input"].fill(f"Review at {url}")
    with page.page.context.expect_page() as opened:
        page.click("Save there")
    expect(opened.value.locator("#toast")).to_have_text("Saved what had not been saved")
    assert (stored(), opened.value.url) == ({("orders-1", 3): "country"}, url)


def test_the_counts_are_the_stores_through_answers_and_undos(serve, page):
    page.open(serve())
    for key in ["1", "0", "u", "s", "g", "2", "u", "u", "1", "u", "u"]:
        page.press(key)
        n_skipped = sum(x.label is None for x in LabelStore("my.labels").read().answers)
        skipped = f"{n_skipped} skipped, " * bool(n_skipped)
        counts = f"{len(stored())}\nanswered, {skipped}{25 - len(stored()) - n_skipped} open"
        assert page["#progress dl > div"].first.inner_text() == counts
    expect(page["#training"]).to_have_text("Up to date")
    expect(page["#n-labelled"]).to_have_text("0")
    expect(page["#agreed"]).to_have_text("–")


def test_the_history_finds_changes_and_brings_back(serve, page):
    page.open(serve())
    for text, key in {"email orders-0": "0", "city orders-1": "s", "total orders-2": "0"}.items():
        page.fill_in("f", text)
        page.press(key)
    page.fill_in("h", "email none")
    page.fill_in("/", "url")
    page.click("History")
    page[".option"].filter(has_text="total").get_by_text("Take back").click()
    expect(page["#prompt"]).to_have_text("What is total?")
    page.click("History")
    page.click("Bring back 1 skipped question")
    expect(page["#prompt"]).to_have_text("What is city?")
    expect(page["#n-others"]).to_have_text("answered, 24 open")
    assert stored() == {("orders-0", 2): "url"}


def test_own_types_are_edited_by_mouse_and_the_export_and_the_model_keep_that(serve, page):
    page.open(serve())
    for number, name in enumerate(["zz_first", "zz_second", "zz_third"]):
        page.fill_in("f", f"order_ref orders-{number}")
        page.fill_in("/", name, "")

    def change(name, action):
        page["#own-labels .option"].filter(has_text=name).get_by_text(action).click()

    page.click("Your labels")
    change("zz_first", "Edit")
    page["#definition [name=name]"].fill("order_code")
    page["#definition [name=description]"].fill("Ours.")
    page["#definition [name=parent]"].select_option("identifier")
    page["#definition [name=privacy]"].select_option("financial")
    page["#definition-done"].click()
    change("zz_second", "Merge")
    page["#options .option"].filter(has_text="order_code").click()
    change("zz_third", "Delete")
    expect(page["#own-labels .option"]).to_have_count(1)
    page["#labels .close"].click()
    page.settle()
    assert stored() == {("orders-0", 0): "order_code", ("orders-1", 0): "order_code"}

    expected = Label("order_code", "Ours.", personal=True, parent="identifier")
    with page.page.expect_download() as download:
        page.press("e")
    download.value.save_as("labels.jsonl")
    assert read_definitions("labels.jsonl") == [("types", expected, "financial")]
    page.click("Save model")
    expect(page["#saved"]).to_be_visible()
    assert watchog.types("watchog-model")["types"][-1] == expected
    column = watchog.annotate("unseen.csv", "watchog-model").columns[0]
    assert (column.type, column.broader, column.privacy.verdict) == (
        *("order_code", ["identifier"], "yes"),
    )


def test_by_mouse_in_a_narrow_window_any_pair_and_any_cell_can_be_read(serve, page):
    long = "A long note. " * 40 + "Its end."
    columns = [[f"{long} {n}"] if n in (0, 119) else [str(n)] for n in range(120)]
    page.page.set_viewport_size({"width": 420, "height": 800})
    page.open(serve([Table("wide", columns, [f"h{n}" for n in range(120)])]))
    page["#subject"].select_option("h0")
    page.settle()
    page.click("Relate")
    page.settle()
    page["#object"].select_option("h119")
    expect(page["#prompt"]).to_have_text("How does h0 relate to h119?")
    for role in ("subject", "object"):
        expect(page[f"th.{role}"]).to_be_in_viewport(ratio=0.99)
    expect(page["#why"]).to_have_attribute("aria-busy", "false")
    assert page["#why"].evaluate("why => why.scrollHeight == why.clientHeight")
    assert page["html"].evaluate("html => html.scrollWidth") == 420

    page["td.object"].click()
    expect(page["#whole-values"]).to_have_text(f"{long} 119")
    page.page.mouse.click(2, 2)
    expect(page["#values"]).to_be_hidden()


def test_a_scans_verdicts_and_joins_are_settled_and_the_next_scan_keeps_that(serve, page):
    Path("shop").mkdir()
    for name in ("customer", "product"):
        rows = (f"{name[0]}-{n},{name} {n}" for n in range(100, 130))
        Path(f"shop/{name}s.csv").write_text("\n".join([f"{name}_id,label", *rows]))
    for name in ("orders", "returns"):
        rows = (f"c-{100 + n % 23},p-{100 + n % 17}" for n in range(60))
        Path(f"shop/{name}.csv").write_text("\n".join(["customer_id,product_id", *rows]))
    # Whatever the model makes of these columns, they are in doubt, and no others are.
    rules = 'header = "product_id"\nverdict = "possible"', 'table = "*"\nignore = true'
    Path("rules.toml").write_text("".join(f"[[rule]]\n{rule}\n" for rule in rules))
    LabelStore("my.labels", create=True)

    def scan():
        watchog.scan("shop", "catalogue", labels="my.labels", rules="rules.toml", workers=1)
        found = read_catalogue("catalogue")
        verdicts = [x["privacy"]["verdict"] for table in found.tables() for x in table.columns]
        return verdicts.count("possible"), [(x.from_header, x.by_person) for x in found.joins]

    assert scan() == (3, [("customer_id", False), ("product_id", False)] * 2)
    page.open(serve(Scan(Path("catalogue"))))
    expect(page["#prompt"]).to_have_text("Is product_id personal data?")
    expect(page["#reasons"]).to_contain_text("The scan's verdict is possible.")
    expect(page["#accept"]).to_contain_text("Accept for")
    while page["#question"].is_visible():
        page.press("0")

    page.click("Joins 4")
    page.settle()
    for _ in range(2):
        expect(page["#reasons"]).to_contain_text("among the 30 read from the key")
        page.press("1" if "customers.csv" in page["#prompt"].inner_text() else "2")
    expect(page["#finished"]).to_be_visible()
    assert scan() == (0, [("customer_id", True)] * 2)
    assert page.problems == []
