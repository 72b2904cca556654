import csv
import io
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epic.report import charts
from epic.report.blocks import Column, Estimate, Status, Table
from epic.report.charts import Axis
from epic.report.tables import as_csv, as_latex, as_markdown


def table(*rows):
    return Table("t", "", "", [Column("Name"), Column("Gain", "+.1%")], rows)


@pytest.mark.parametrize(
    "text", ["=A1", "+1", "-1", "@SUM(1)", "  =A1", "\t=A1", "\r=A1", 'a;"=A1', "a\n=A1"]
)
def test_no_text_becomes_a_formula(text):
    written = as_csv(table([text, None], [Status(text), None]))
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(written), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]


def test_csv_keeps_whole_numbers_and_splits_intervals():
    written = as_csv(table(["a", Estimate(-1 / 3, -0.5, 0.25)], ["b", Status("failed")]))
    assert written.splitlines() == ["Name,Gain,Gain low,Gain high", f"a,{-1 / 3},-0.5,0.25", "b,failed,,"]


def test_latex_and_markdown_escape_their_own_syntax():
    hostile = table(["[1] \\input{a_b} & 5% $x^2$ #~ <b>|\n", Estimate(-0.25, -0.5, 0)])
    assert as_latex(hostile).splitlines()[5] == (
        r"{[}1{]} \textbackslash{}input\{a\_b\} \& 5\% \$x\textasciicircum{}2\$ \#\textasciitilde{} "
        r"\textless{}b\textgreater{}\textbar{}\textbackslash{}n & $-$25.0\% {[}$-$50.0\%, +0.0\%{]} \\"
    )
    assert (
        as_markdown(hostile)
        .splitlines()[2]
        .startswith(r"| \[1\] \\input{a\_b} \& 5% \$x^2\$ #\~ \<b\>\|\\n | ")
    )


@pytest.mark.slow
@settings(max_examples=5)
@given(
    st.lists(st.integers(1, 10**9).map(lambda n: n / 1000), min_size=1, max_size=4),
    st.sampled_from(["number", "count", "share", "points", "log"]),
    st.text('a<&"$_\0\n\ud800\uffff\u4e2d', max_size=80),
)
def test_any_values_and_labels_give_a_valid_figure_that_spells_its_labels(values, unit, label):
    chart = charts.intervals([charts.Row(label, Estimate(value)) for value in values], Axis("Across", unit))
    drawn = chart("svg")
    texts = list(ElementTree.fromstring(drawn).itertext())
    assert "Across" in texts and (not label or charts.shortened(label, 30) in texts)
    assert chart("svg") == drawn and chart("pdf").startswith(b"%PDF")
