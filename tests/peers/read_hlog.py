"""Reads an interval log with the Python port of HdrHistogram.

Usage: read_hlog.py FILE. Prints its figures as JSON, named as in results.json.
"""

import json
import sys

from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader


def main(path: str) -> None:
    total = HdrHistogram(1, 3_600_000_000_000, 3)
    reader, intervals = HistogramLogReader(path, total), 0
    while (interval := reader.get_next_interval_histogram()) is not None:
        total.add(interval)
        intervals += 1
    percentiles = {"p50_ns": 50, "p99_ns": 99, "p999_ns": 99.9}
    figures = {key: total.get_value_at_percentile(p) for key, p in percentiles.items()}
    figures |= {"count": total.get_total_count(), "intervals": intervals}
    json.dump(figures, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
