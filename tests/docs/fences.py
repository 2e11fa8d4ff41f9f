"""The fenced examples of the manual. test_docs.py says what is done with each language."""

import re
import textwrap
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.toolchain import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^( *)```([^\n`]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass
class Fence:
    page: Path
    line: int
    language: str
    needs_gpu: bool
    file: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def fences_of(page):
    source = page.read_text(encoding="utf-8")
    for match in FENCE.finditer(source):
        language, *words = match[2].split() or [""]
        files = [word.removeprefix("file=") for word in words if word.startswith("file=")]
        line = source.count("\n", 0, match.start()) + 1
        yield Fence(page, line, language, "gpu" in words, "".join(files), textwrap.dedent(match[3]))


FENCES = [fence for page in PAGES for fence in fences_of(page)]


def transcript(text):
    """The commands of a console block, each with the lines shown under it."""
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command = re.match(r"(?:.*\\\n)*.*\n", step)[0]
        yield command, step[len(command) :].strip("\n").splitlines()


def shows(expected, output):
    """Whether the lines of a transcript describe `output`, where "..." stands for anything."""
    pattern = ""
    for line in expected:
        if line.strip() == "...":
            pattern += r"(?:.*\n)*?"
        else:
            pattern += ".*?".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
    return re.fullmatch(pattern, output.strip("\n") + "\n") is not None


def skip_without_imports(fence):
    for module in re.findall(r"^(?:import|from) (?!kernfit)(\w+)", fence.text, re.MULTILINE):
        if not find_spec(module):
            pytest.skip(f"no {module}")
