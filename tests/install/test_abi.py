"""What the shared library exports, and that programs of the first release keep working.

first_release/ is frozen: its header is that release's, less the comments. If a change here needs an
edit there, the change breaks users' programs.
"""

import re
from pathlib import Path

import pytest
from support.toolchain import BUILD, CC, ROOT, SANITIZERS, WARNINGS, run

FIRST = Path(__file__).parent / "first_release"
FROZEN = (FIRST / "kernfit/kernfit.h").read_text()
DECLARATION = re.compile(r"^KF_API [^;(]*?\b(kf_\w+)\([^;]*;", re.MULTILINE)
LINK = ["-L", BUILD / "lib", f"-Wl,-rpath,{BUILD / 'lib'}", "-lkernfit", *SANITIZERS]


def declared(text):
    return {match[1] for match in DECLARATION.finditer(text)}


@pytest.fixture(scope="module")
def exported():
    """Each symbol's version."""
    lines = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libkernfit.so").splitlines()
    symbols = [line.split()[2] for line in lines if line.split()[1] != "A"]
    return dict(symbol.partition("@@")[::2] for symbol in symbols)


def test_exports_are_the_functions_of_the_headers(exported):
    headers = "".join(path.read_text() for path in ROOT.glob("include/kernfit/**/*.h"))
    listed = re.findall(r"(kf_\S+);", (ROOT / "src/libkernfit.map").read_text())
    assert set(exported) == declared(headers) == set(listed)


def test_later_functions_get_a_later_version(exported):
    assert {name for name, node in exported.items() if node == "KERNFIT_0.1"} == declared(FROZEN)


def test_archives_keep_to_the_prefix():
    for archive in ("libkernfit.a", "libkernfit_model.a"):
        names = run("nm", "--extern-only", "--defined-only", "-j", BUILD / "lib" / archive).split()
        assert [name for name in names if not re.match(r"kf_|__odr_asan|.*\.o:$", name)] == []


def output_of(source, include, folder):
    run(CC, "-std=c11", *WARNINGS, "-I", include, source, "-o", folder / "program", *LINK)
    return run(folder / "program", cwd=folder)


@pytest.mark.parametrize("include", [FIRST, ROOT / "include"], ids=["as_built", "rebuilt"])
def test_first_release_program(include, tmp_path):
    assert output_of(FIRST / "program.c", include, tmp_path) == "all held\n"


def facts_of_the_first_release():
    """C expressions whose values no release may change."""
    for body, name in re.findall(r"typedef struct \w+ \{([^}]*)\} (\w+);", FROZEN):
        if "uint32_t size;" not in body:
            yield f"sizeof({name})"
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            yield f"offsetof({name}, {field})"
            yield f"sizeof((({name} *)0)->{field})"
    for body in re.findall(r"enum[ \w]*\{(.*?)\}", FROZEN, re.DOTALL):
        yield from re.findall(r"\bKF_\w+", body)
    yield from re.findall(r"#define (KF_\w+) [(\dU]", FROZEN)


def test_layouts_constants_and_prototypes_are_kept(tmp_path):
    headers = ("kernfit", "detail/twins")
    lines = [f'printf("%s %lld\\n", "{e}", (long long){e});' for e in facts_of_the_first_release()]
    assert len(lines) > 400
    source = tmp_path / "facts.c"

    def facts(include, headers):
        source.write_text(
            "".join(f"#include <kernfit/{name}.h>\n" for name in headers)
            # Declaring a function again is an error unless its type is the same.
            + "\n".join(match[0] for match in DECLARATION.finditer(FROZEN))
            + "\n#include <stdio.h>\nint main(void) {\n"
            + "\n".join(lines)
            + "}\n"
        )
        return output_of(source, include, tmp_path).splitlines()

    assert facts(ROOT / "include", headers) == facts(FIRST, ["kernfit"])
