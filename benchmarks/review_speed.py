"""How long a person waits, in Chromium, while reviewing as many columns as a review holds."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import quantiles

import cyclopts
from playwright.sync_api import Page, sync_playwright

import watchog
from watchog.labels import LabelStore
from watchog.labels.answers import answers_in

# From the key to the frame that shows the next column.
_TIME_A_KEY = """async () => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true }));
    const changes = { attributes: true };
    await new Promise((done) => new MutationObserver(done).observe(document.body, changes));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def seconds_until(page: Page, selector: str) -> float:
    start = time.perf_counter()
    page.wait_for_selector(selector)
    return time.perf_counter() - start


def time_page(page: Page, n_keys: int) -> None:
    waits = []
    for _ in range(n_keys):
        # Quicker than anyone reads, so that the model is always training meanwhile.
        page.wait_for_timeout(300)
        waits.append(page.evaluate(_TIME_A_KEY))
    cuts = quantiles(waits, n=20)
    print(f"next column: median {cuts[9]:.0f} ms, 95th percentile {cuts[18]:.0f} ms")
    print(f"model updated: {seconds_until(page, '#training.ready'):.1f} s after the last key")
    page.keyboard.press("m")
    print(f"model saved: {seconds_until(page, 'text=Saved the model'):.1f} s")


def main(*, data: Path, labels: int = 300, keys: int = 40) -> None:
    """Review the open-data training tables, with about this many labels already given."""
    source = (data / "opendata/train.jsonl.gz").resolve()
    answers = Random(0).sample(answers_in(watchog.read_tables(source)), labels)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        LabelStore(Path(folder, "watchog.labels"), create=True).add(answers)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = [sys.executable, "-m", "watchog", "review", source, "--no-browser"]
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline().split()[-1])
                page.wait_for_selector("#grid td")
                print(f"first column: {time.perf_counter() - start:.1f} s")
                print(page.inner_text("#n-labelled"), page.inner_text("#n-questions"))
                time_page(page, keys)
            finally:
                server.terminate()


if __name__ == "__main__":
    cyclopts.run(main)
