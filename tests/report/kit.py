import csv

from epic.report.writing import write_report

HOSTILE = "=1+1 </script><img src=x onerror=console.log(1)> {{ 7*7 }} \\input{x} &amp; | 5%"


def report(out, *runs):
    """The page's text, and a function that reads one of its tables."""
    page = write_report(runs, out, export=out).read_text()

    def table(name):
        with (out / f"{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    return page, table
