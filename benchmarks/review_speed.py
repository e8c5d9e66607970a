"""How long a person waits, in Chromium, while reviewing a scan.

watchog scan DATA/company/tables.jsonl.gz --out build/company
python -m benchmarks.review_speed build/company
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import quantiles

import cyclopts
from playwright.sync_api import Page, sync_playwright

# From the key to the frame that shows the next column.
_TIME_A_KEY = """async () => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
    const changes = { attributes: true };
    await new Promise((done) => new MutationObserver(done).observe(document.body, changes));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""


def seconds_until(page: Page, selector: str) -> float:
    start = time.perf_counter()
    page.wait_for_selector(selector)
    return time.perf_counter() - start


def time_tab(page: Page, task: str, n_keys: int) -> None:
    page.click(f"[data-task={task}]")
    page.wait_for_selector("body[aria-busy=false]")
    waits = []
    while len(waits) < n_keys and page.is_visible("#question"):
        # Quicker than anyone reads, so that the model is always training meanwhile.
        page.wait_for_timeout(300)
        waits.append(page.evaluate(_TIME_A_KEY))
    if len(waits) > 1:
        cuts = quantiles(waits, n=20, method="inclusive")
        counts = " ".join(page.inner_text("#progress dl > div").split())
        print(f"{task}: median {cuts[9]:.0f} ms, 95th percentile {cuts[18]:.0f} ms ({counts})")


def main(scan: Path, /, *, model: Path | None = None, keys: int = 20) -> None:
    """Give this many answers in each tab, each for the same column in all of its tables."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = [sys.executable, "-m", "watchog", "review", scan.resolve(), "--no-browser"]
        command += ["--model", model.resolve()] if model else []
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline().split()[-1])
                page.wait_for_selector("#grid th")
                print(f"first question: {time.perf_counter() - start:.1f} s")
                for task in ("privacy", "joins", "types"):
                    time_tab(page, task, keys)
                print(f"model updated: {seconds_until(page, '#training.ready'):.1f} s later")
                page.keyboard.press("m")
                print(f"model saved: {seconds_until(page, '#saved[open]'):.1f} s")
            finally:
                server.terminate()


if __name__ == "__main__":
    cyclopts.run(main)
