"""Finding C compilers, and building programs with them."""

import functools
import shutil
import subprocess

import pytest

STRICT = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


@functools.cache
def _can_build(compiler, flags):
    probe = [compiler, *flags, "-x", "c", "-", "-o", "/dev/null"]
    return not subprocess.run(probe, input=b"int main(void) { return 0; }", capture_output=True, check=False).returncode


def need(compiler, *flags):
    """The command. The test is skipped unless it can link a program."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    if flags and not _can_build(compiler, flags):
        pytest.skip(f"{compiler} cannot build with {' '.join(flags)}: its run-time library is not installed")
    return [compiler, *flags]


def use(monkeypatch, compiler="gcc", flags="-O0"):
    """Have `jit` build with this compiler, and fail on any warning."""
    monkeypatch.setenv("CC", need(compiler)[0])
    monkeypatch.setenv("CFLAGS", " ".join([flags, *STRICT]))


def run(command, folder, main):
    """Build the C files of a folder with this `main.c`, and give what the program prints."""
    (folder / "main.c").write_text(main, encoding="utf-8")
    sources = sorted(f"./{path.name}" for path in folder.glob("*.c"))
    for step in ([*command, *STRICT, *sources, "-lm", "-o", "program"], ["./program"]):
        done = subprocess.run(step, cwd=folder, capture_output=True, check=False, timeout=300)
        assert not done.returncode, done.stderr.decode()[:3000]
    return done.stdout.decode()
