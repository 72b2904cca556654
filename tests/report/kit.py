import base64
import csv
import json
import re
import zlib

from epic.report.writing import write_report

HOSTILE = "=1+1 </script><img src=x onerror=console.log(1)> {{ 7*7 }} \\input{x} &amp; | 5%"


def report(out, *runs):
    """The page's text, and a function that reads one of its tables."""
    page = write_report(runs, out).read_text()
    # What the page's buttons save. Exporting would also draw each figure as a PDF, which is slow.
    data = json.loads(zlib.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]+)', page)[1])))
    for name, text in data["files"].items():
        (out / name).write_text(text, newline="")

    def table(name):
        with (out / f"{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    return page, table
