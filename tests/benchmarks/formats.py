"""Exporting a crawl in each format, and importing its WARC into a new one."""

from benchmarks.measure import COMMAND, database, measure

SUFFIXES = (".jsonl", ".csv", ".parquet", ".warc.gz")


def _show(label, cost):
    print(f"{label:24}{cost.wall:9.2f}{cost.memory / 1e6:9.0f}", flush=True)


def formats(bench):
    for workload in ("docs", "100k"):
        with database() as (folder, crawl):
            bench.crawl(workload, folder)
            pages = crawl.status().pages
            print(f"{f'{workload}, {pages:,} pages':24}{'wall s':>9}{'peak MB':>9}")
            for suffix in SUFFIXES:
                _show(f"  {suffix}", measure([*COMMAND, "export", "-o", f"all{suffix}"], folder))
            with database() as (other, imported):
                _show("  import", measure([*COMMAND, "import", folder / "all.warc.gz"], other))
                assert imported.status().pages == pages, "not every page came back"
