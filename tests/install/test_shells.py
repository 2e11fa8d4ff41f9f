"""The installed man page and completions, in the programs that read them."""

import os
import pty
import re
import select
import shutil
import subprocess
import time

import pytest
from support.toolchain import run


def complete_in_bash(share, line, folder):
    script = f"""
        source {share}/bash-completion/completions/kernfit
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _kernfit
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return run("bash", "-c", script, "-", *line.split(" "), cwd=folder).split()


def complete_in_fish(share, line, folder):
    script = f"source {share}/fish/vendor_completions.d/kernfit.fish; complete -C '{line}'"
    output = run("fish", "--no-config", "-c", script, cwd=folder, env={"HOME": folder})
    return [each.split("\t")[0] for each in output.splitlines()]


def complete_in_zsh(share, line, folder):
    """zsh completes only at a terminal. Here Ctrl-B lists the choices."""
    (folder / ".zshrc").write_text(
        f"fpath=({share}/zsh/site-functions $fpath); PS1=''; LISTMAX=9999; bindkey -e\n"
        "autoload -U compinit; compinit -u -D\n"
        "show() { zle list-choices; zle -R; print ' <listed>' }; zle -N show; bindkey '^B' show\n"
    )
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "ZDOTDIR": str(folder), "TERM": "xterm", "LINES": "999"}
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with subprocess.Popen(["zsh", "-d", "-i"], cwd=folder, env=env, **terminal) as shell:
        try:
            read_until(ours, "\x1b[?2004h")  # the line editor has started
            os.write(ours, f"{line}\x02".encode())
            output = read_until(ours, "<listed>")
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    return re.sub(r"\x1b\[[?\d;]*\w", " ", output).split()


def read_until(terminal, marker):
    output, deadline = "", time.monotonic() + 120
    while marker not in output:
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], output
        output += os.read(terminal, 65536).decode()
    return output


@pytest.fixture(params=["bash", "fish", "zsh"])
def complete(request, prefix, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"no {request.param}")
    (tmp_path / "mine.cubin").touch()
    return lambda line: globals()[f"complete_in_{request.param}"](prefix / "share", line, tmp_path)


def test_completion(complete):
    assert {"explain", "plan", "run"} <= set(complete("kernfit "))
    assert {"--min-block", "--max-blocks-per-sm"} <= set(complete("kernfit plan --m"))
    assert "--min-block" not in complete("kernfit explain --m")
    assert {"smallest", "largest"} <= set(complete("kernfit plan --prefer "))
    assert "rtx-3090" in complete("kernfit explain --gpu rtx-")
    assert "mine.cubin" in complete("kernfit inspect mi")
    assert "clear" in complete("kernfit cache c")
    assert "printenv" in complete("kernfit run -- printe")


def test_man_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/kernfit.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS kernfit (\w+)\n(.*?)(?=^\.S[SH])", page, re.M | re.S))
    commands = re.findall(r"^  ([a-z]+)  ", run(prefix / "bin/kernfit", "--help"), re.M)
    assert commands == list(sections)
    for command in commands:
        help_text = run(prefix / "bin/kernfit", command, "--help")
        for option in set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", help_text, re.M)) - {"--help"}:
            assert f"\\fB{option}" in sections[command]


@pytest.mark.skipif(not shutil.which("mandoc"), reason="no mandoc")
def test_man_page_is_well_formed(prefix):
    complaints = run(
        "mandoc", "-T", "lint", "-W", "warning", prefix / "share/man/man1/kernfit.1", status=None
    )
    assert [line for line in complaints.splitlines() if "missing date" not in line] == []
