import polars as pl
import pytest

from lb_plugins import InputError
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import read_table, write_table


def test_names_stay_text_in_a_spreadsheet_and_read_back_whole(tmp_path):
    table = pl.DataFrame({"behavior": ["=1+1", "'=x", "@a", "'tis", "007", "NA", 'a,"b"', "躺卧"]})
    write_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines()[1:5] == ["'=1+1", "''=x", "'@a", "'tis"]
    assert read_table(tmp_path / "t.csv", table.schema).equals(table)


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "not a finished run"), ('{"format_version": 99}', "newer")]
)
def test_refuses_what_it_cannot_read(tmp_path, content, cause):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        _ = Run(tmp_path).info
