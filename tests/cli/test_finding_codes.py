"""The manual lists every code that the model can give."""

import re


def test_every_code_is_documented(root):
    manual = "".join(page.read_text() for page in (root / "docs").glob("*.md"))
    source = "".join(file.read_text() for file in (root / "src" / "model").glob("*.c"))
    source = source.replace((root / "src" / "model" / "catalogue.c").read_text(), "")
    codes = set(re.findall(r'"([a-z][a-z0-9]*(?:-[a-z0-9]+)+)"', source))
    assert len(codes) > 50
    assert {code for code in codes if f"`{code}`" not in manual} == set()
