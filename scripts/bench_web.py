"""Measures the web crawler on a folder of HTML that nginx serves on loopback. docs/web.md has the figures.

    python scripts/bench_web.py speed FOLDER --scrapy PYTHON   against Scrapy, installed for that Python
    python scripts/bench_web.py pages FOLDER --judged FOLDER   against wget -r and the same pages as files
    python scripts/bench_web.py list FOLDER [--urls 100000]    memory for a long list

Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from judged import load_collection, mean_ndcg

import peafly
from peafly.store.store import Store
from peafly.web.crawler import REQUESTS_PER_HOST_WITHOUT_DELAY

TARGET_SPEED_RATIO = 2.0
TARGET_NDCG_GAP = 0.01
TARGET_LIST_BYTES = 10**9
# The judged queries are the entries of this page, so it is no fair answer to them.
QUERY_SOURCE = "bookindex.html"

NGINX_SETTINGS = """
daemon off; master_process off; pid {work}/nginx.pid; events {{}}
http {{
    types {{ text/html html; text/css css; image/svg+xml svg; }}
    log_format short '$status $body_bytes_sent $request_uri'; access_log {work}/access.log short;
    client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
    uwsgi_temp_path {work}; scgi_temp_path {work};
    server {{ listen 127.0.0.1:{port}; root "{root}"; }}
}}
"""


@dataclass
class Nginx:
    url: str
    log: Path

    def take_log(self) -> list[tuple[int, int, str]]:
        """The status, body size and path of each request since the last call."""
        time.sleep(0.1)
        lines = [line.split() for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return [(int(status), int(size), path) for status, size, path in lines]

    def take_pages(self) -> set[str]:
        return {path for status, _, path in self.take_log() if status == 200 and path.endswith(".html")}


@contextlib.contextmanager
def serve(root: Path, work: Path) -> Iterator[Nginx]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = work / "nginx.conf"
    settings.write_text(NGINX_SETTINGS.format(work=work, port=port, root=root.resolve()))
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([nginx, "-e", "stderr", "-c", settings], stderr=subprocess.DEVNULL) as process:
        try:
            while not (work / "nginx.pid").exists():
                if process.poll() is not None:
                    sys.exit("nginx did not start.")
                time.sleep(0.05)
            yield Nginx(f"http://127.0.0.1:{port}/", work / "access.log")
        finally:
            process.terminate()


def crawl_command(index: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "peafly", "crawl", "--index", str(index), *map(str, arguments)]


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock and of CPU, start-up included."""
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds, after = time.perf_counter() - started, os.times()
    return (
        seconds,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def indexed_names(index: Path) -> set[str]:
    with Store(index).read() as view:
        return {"/" + entry.location.rpartition("/")[2] for entry in view.entries()}


def speed(options: argparse.Namespace, work: Path) -> bool:
    spider = [options.scrapy, str(Path(__file__).with_name("scrapy_spider.py"))]
    with serve(options.folder, work) as nginx:
        start, at_once = nginx.url + "index.html", str(REQUESTS_PER_HOST_WITHOUT_DELAY)
        commands = {
            "peafly": crawl_command(work / "index", start, "--delay", 0),
            "Scrapy, usual spider": [*spider, "usual", start, at_once],
            "Scrapy, tuned spider": [*spider, "tuned", start, at_once],
        }
        times, pages = defaultdict(list), {}
        for _ in range(1 + options.runs):
            shutil.rmtree(work / "index", ignore_errors=True)
            for name, command in commands.items():
                times[name].append(timed(command))
                pages[name] = nginx.take_pages()
    # The first round only warms caches.
    medians = {name: [*map(statistics.median, zip(*runs[1:], strict=True))] for name, runs in times.items()}
    for name, (seconds, cpu) in medians.items():
        ratio = seconds / medians["peafly"][0]
        print(f"{name:22}{len(pages[name]):,} pages  {seconds:5.2f} s  {cpu:5.2f} s CPU  ratio {ratio:4.2f}")
    same_work = all(each == indexed_names(work / "index") for each in pages.values())
    print(f"Each fetched exactly the pages that peafly indexed: {same_work}")
    return same_work and medians["Scrapy, usual spider"][0] >= TARGET_SPEED_RATIO * medians["peafly"][0]


def ndcg(folder: Path, root: str, judged: Path) -> float:
    with peafly.Index(folder) as index:
        index.forget(root + QUERY_SOURCE)
        return mean_ndcg(index, load_collection(judged))


def pages(options: argparse.Namespace, work: Path) -> bool:
    web, files = work / "web", work / "files"
    with serve(options.folder, work) as nginx:
        start = nginx.url + "index.html"
        subprocess.run(["wget", "-q", "-r", "-l", "inf", "-np", "-P", work / "wget", start], check=False)
        by_wget = nginx.take_pages()
        timed(crawl_command(web, start, "--delay", 0))
        twice = sum(count > 1 for count in Counter(path for _, _, path in nginx.take_log()).values())
        found = indexed_names(web)
        print(f"wget -r found {len(by_wget):,} pages and peafly {len(found):,}; {len(found ^ by_wget)} differ.")
        print(f"Addresses fetched twice: {twice}")
        seconds, _ = timed(crawl_command(web))
        log = nginx.take_log()
    bodies = sum(size for _, size, path in log if path in by_wget)
    statuses = dict(Counter(status for status, _, _ in log))
    print(f"Second crawl: {seconds:.2f} s, replies {statuses}, {bodies} bytes of page bodies.")
    offline = subprocess.run(crawl_command(web), capture_output=True, text=True)
    kept = indexed_names(web) == found
    print(f"Server down: all pages kept: {kept}. It says:\n{(offline.stdout + offline.stderr)[:600]}")
    timed(crawl_command(files, options.folder, "--include", "*.html"))
    from_web, from_files = ndcg(web, nginx.url, options.judged), ndcg(files, f"{options.folder}/", options.judged)
    print(f"nDCG@10: {from_web:.4f} from the web, {from_files:.4f} from files.")
    return found == by_wget and kept and not (twice or bodies) and abs(from_web - from_files) <= TARGET_NDCG_GAP


def long_list(options: argparse.Namespace, work: Path) -> bool:
    names = sorted(path.name for path in options.folder.glob("*.html"))
    with serve(options.folder, work) as nginx:
        lines = (f"{nginx.url}{names[n % len(names)]}?copy={n}\n" for n in range(options.urls))
        (work / "list").write_text("".join(lines))
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(crawl_command(work / "index", "--urls", work / "list", "--delay", 0))
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
    with peafly.Index(work / "index") as index:
        documents = index.status().documents
    print(f"{documents:,} of {options.urls:,} URLs in {seconds:.0f} s; {peak / 1e6:.0f} MB in all processes.")
    return documents == options.urls and peak < TARGET_LIST_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {name: commands.add_parser(name) for name in ("speed", "pages", "list")}
    for each, measure in zip(parsers.values(), (speed, pages, long_list), strict=True):
        each.add_argument("folder", type=Path)
        each.set_defaults(measure=measure)
    parsers["speed"].add_argument("--scrapy", required=True)
    parsers["speed"].add_argument("--runs", type=int, default=5)
    parsers["pages"].add_argument("--judged", type=Path, required=True)
    parsers["list"].add_argument("--urls", type=int, default=100_000)
    options = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    # An installed package has its bytecode, as Scrapy does.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as work:
        sys.exit(0 if options.measure(options, Path(work)) else 1)


if __name__ == "__main__":
    main()
