import re
from pathlib import Path
from typing import get_args

import pytest

from journal.records import AnyRecord, Entry, Output, Record

PAGE = (Path(__file__).parents[2] / "docs" / "journal-format.md").read_text(encoding="utf-8")


def fields_under(heading):
    section = PAGE.partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    assert section, f"docs/journal-format.md has no section {heading}"
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))))


def test_the_common_fields_are_documented():
    assert fields_under("Fields of every record") == {"kind", *Record.__struct_fields__}


@pytest.mark.parametrize("kind", get_args(AnyRecord))
def test_every_kind_and_field_is_documented(kind):
    own_fields = set(kind.__struct_fields__) - set(Record.__struct_fields__)
    assert fields_under(f"`{kind.__struct_config__.tag}`") == own_fields


def test_the_example_computes_the_root(journal):
    journal.append([Entry(Output(session="é", position=position)) for position in range(11)])
    example = {}
    exec(PAGE.partition("```python\n")[2].partition("```")[0], example)
    assert example["root"](journal.db, 11) == journal.root()
