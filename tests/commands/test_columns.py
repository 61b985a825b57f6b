from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from views.cli.columns import GAP, lay_out


def test_the_widest_column_wraps_at_spaces_and_an_unbroken_one_does_not():
    rows = lay_out([["12345678", "ok", "rm -rf build dist"]], 26, unbroken=[0])
    assert [GAP.join(line) for line in next(rows)] == ["12345678  ok  rm -rf build", "              dist        "]


@given(st.lists(st.lists(st.text("ab 日/\n", max_size=60), min_size=3, max_size=3), min_size=1), st.integers(20, 90))
def test_every_line_fits_and_no_text_is_lost(rows, room):
    for row, lines in zip(rows, lay_out(rows, room, unbroken=()), strict=True):
        assert all(cell_len(GAP.join(line)) <= room for line in lines)
        assert ["".join(column).replace(" ", "") for column in zip(*lines, strict=True)] == [
            "".join(cell.split()) for cell in row
        ]
