"""`make install`, the Debian package, the man page and the completions."""
import os
import re
import shutil
import time

import pytest

from harness import COVTRACE, ROOT
from harness.processes import run, with_private_mounts

INSTALLED = {"bin/covtrace", "include/covtrace.h", "share/man/man1/covtrace.1",
             "share/bash-completion/completions/covtrace", "share/zsh/site-functions/_covtrace"}
LINKING_TIMEOUT = 400  # Optimising at link time takes over a minute of processor time.
PROGRAM = """
#include <covtrace.h>
int main(void) { for (int i = 0; i < 3; i++) COVTRACE_POINT(round); return 0; }
"""

# Each prints what the shell offers for the line in $1.
BASH = f"""
source {ROOT}/scripts/packaging/completion.bash
read -ra COMP_WORDS <<<"$1"
[[ $1 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_covtrace covtrace "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
printf '%s\\n' "${{COMPREPLY[@]}}"
"""
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
zpty -w shell 'compadd() { local -a found; [[ $* == *-[ODA]\ * ]] ||
    { builtin compadd -O found "$@"; print -l -- $found >>offered }; builtin compadd "$@" }'
zpty -w shell 'offer() { zle complete-word; print FINI""SHED }; zle -N offer; bindkey "^I" offer'
zpty -w -n shell "$1"$'\t'
zpty -r shell output '*FINISHED*'
zpty -d shell
cat offered
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture
def clone(tmp_path):
    """The last commit, with the objects of the build under test so that make only links."""
    folder = tmp_path / "clone"
    run("git", "clone", "-q", f"file://{ROOT}", folder,
        env={"GIT_CONFIG_GLOBAL": trust_all(tmp_path)})
    for part in ("gen", "user"):
        shutil.copytree(COVTRACE.parent / part, folder / "build" / part)
    now = time.time()
    for path in (folder / "build").rglob("*"):
        os.utime(path, (now, now))
    return folder


def trust_all(folder):
    """Under sudo the repository is another user's, which git refuses unless it is told."""
    (folder / "gitconfig").write_text(f"[safe]\ndirectory = {ROOT}\ndirectory = {ROOT}/.git\n")
    return str(folder / "gitconfig")


def assert_works(prefix, folder):
    """With the sources and the build out of sight."""
    def covtrace(*arguments):
        return run(*with_private_mounts(f"mount -t tmpfs none '{ROOT}'"), prefix / "bin/covtrace",
                   *arguments, cwd=folder).stdout

    folder.mkdir()
    (folder / "loop.c").write_text(PROGRAM)
    run("gcc", "-g", f"-I{prefix}/include", "-o", "loop", "loop.c", cwd=folder)
    covtrace("./loop")
    assert "TOTAL lines 100.0% (1/1) branches 100.0% (2/2)" in covtrace("report")
    assert "marker round: 3" in covtrace("annotate", "loop.c")
    assert covtrace("export", "-f", "html").startswith("<!DOCTYPE html>")


def test_installed_from_a_clone_that_is_then_deleted(kernel, clone, tmp_path):
    run("make", "install", f"PREFIX={tmp_path}/my tools", cwd=clone, timeout=LINKING_TIMEOUT)
    shutil.rmtree(clone)
    assert_works(tmp_path / "my tools", tmp_path / "work")


def test_uninstall_removes_what_install_put_under_destdir(clone, tmp_path):
    run("make", "install", f"DESTDIR={tmp_path}/stage", cwd=clone, timeout=LINKING_TIMEOUT)
    assert files_in(tmp_path / "stage") == {f"usr/local/{name}" for name in INSTALLED}
    run("make", "uninstall", f"DESTDIR={tmp_path}/stage", cwd=clone)
    assert files_in(tmp_path / "stage") == set()


def test_installed_from_the_package(kernel, clone, tmp_path):
    """dpkg installs it into a folder, and checks its dependencies against this system's."""
    run("make", "deb", cwd=clone, timeout=LINKING_TIMEOUT)
    [package] = (clone / "build").glob("covtrace_*_amd64.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"libbpf", "libc", "libdw", "libelf", "libyajl", "libzydis", "zlib"} <= \
        set(re.findall(r"[a-z]+", depends))
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    run("dpkg", f"--root={root}", f"--log={tmp_path}/log", "--no-triggers", "--force-not-root",
        "--install", package)
    shutil.rmtree(clone)
    assert_works(root / "usr", tmp_path / "work")


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.M))


@pytest.fixture(scope="module")
def helps():
    """{command: its help}; recording's name is empty."""
    main = run(COVTRACE, "--help").stdout
    commands = re.findall(r"^  ([a-z]+) ", main, re.M)
    assert "report" in commands
    return {"": main} | {name: run(COVTRACE, name, "--help").stdout for name in commands}


def test_the_man_page_has_every_option_under_its_command(helps, tmp_path):
    (tmp_path / "covtrace.1").write_text(run(ROOT / "scripts/packaging/manual", COVTRACE).stdout)
    page = run("man", "--warnings", "-l", tmp_path / "covtrace.1",
               env={"LC_ALL": "C", "MANWIDTH": "200"})
    assert page.stderr == ""
    parts = re.split(r"^   covtrace ([a-z]*)", page.stdout.partition("EXIT STATUS")[0], flags=re.M)
    assert {name: options_in(text) for name, text in zip(parts[1::2], parts[2::2])} == \
        {name: options_in(text) for name, text in helps.items()}


@pytest.fixture(params=["bash", "zsh"])
def complete(request, tmp_path):
    shutil.copy(ROOT / "scripts/packaging/completion.zsh", tmp_path / "_covtrace")

    def offers(line):
        (tmp_path / "offered").write_text("")
        script = {"bash": BASH, "zsh": ZSH}[request.param]
        return set(run(request.param, "-c", script, request.param, line, cwd=tmp_path, timeout=20,
                       env={"PATH": f"{COVTRACE.parent}:{os.environ['PATH']}"}).stdout.split())
    return offers


@pytest.mark.parametrize("command", ["", "report", "top"])
def test_a_shell_offers_the_options_of_a_command(complete, helps, command):
    assert complete(f"covtrace {command} --") == options_in(helps[command])


def test_a_shell_offers_commands_and_values(complete):
    assert "annotate" in complete("covtrace anno")
    assert complete("covtrace export -f c") == {"callgrind", "cobertura"}
    assert complete("covtrace tests -f c") == {"catch2", "cargo", "ctest"}
    assert complete("covtrace top --by ") == {"calls"}
    assert complete("covtrace --engine ") == {"auto", "uprobe", "breakpoint"}


def test_a_shell_leaves_the_programs_options_alone(complete):
    assert "--static" in complete("covtrace -o out --st")
    assert "--static" not in complete("covtrace -o out ./program --st")


def test_the_build_passes_over_a_bpftool_that_does_not_work(tmp_path):
    (tmp_path / "bpftool").write_text("#!/bin/sh\necho 'not found for this kernel' >&2; exit 2\n")
    (tmp_path / "bpftool").chmod(0o755)
    planned = run("make", "-n", f"BUILD={tmp_path}", f"{tmp_path}/gen/covtrace.skel.h", cwd=ROOT,
                  env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}).stdout
    assert re.search(r"^/usr/\S+/bpftool gen skeleton", planned, re.M)
