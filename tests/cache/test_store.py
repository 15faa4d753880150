"""The cache's files: damage, strangers, full disks, the bound on size, and the command."""

import errno
import os
import stat

import pytest
from typer.testing import CliRunner

import burnish
from burnish.cache.recipes import by_name
from burnish.cache.store import Store, digest_of
from burnish.cli import app

NAME, CONTENT = digest_of("name"), b"content" * 20


@pytest.fixture
def store(folder):
    (store := Store.configured()).write(NAME, CONTENT)
    assert store.read(NAME) == CONTENT
    return store


@pytest.fixture
def entry(store, folder):
    (path,) = folder.glob("*/*")
    return path


def double(x):
    return 2 * x


def hits(**options):
    compiled = burnish.jit(double, strict=True, **options)
    assert compiled(4) == 8
    return compiled.cache_hits


def test_all_is_private(folder, entry):
    assert [stat.S_IMODE(each.stat().st_mode) for each in (folder, entry.parent, entry)] == [0o700, 0o700, 0o600]


def test_any_damage_is_noticed(store, entry):
    whole = entry.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in (*flipped, *(whole[:length] for length in range(len(whole))), whole + b"\0"):
        entry.write_bytes(damaged)
        assert store.read(NAME) is None


def test_an_entry_cannot_pass_for_another(store, entry):
    entry.rename(entry.with_stem(f"{NAME}-1"))
    assert store.names(NAME) == [f"{NAME}-1"] and store.read(f"{NAME}-1") is None


def test_a_damaged_entry_is_replaced(folder):
    assert [hits(), hits()] == [0, 1]
    for path in folder.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-1])
    assert [hits(), hits()] == [0, 1]


@pytest.mark.parametrize("level", range(3))
@pytest.mark.parametrize("bit", [stat.S_IWGRP, stat.S_IWOTH])
def test_what_others_can_write_is_not_trusted(level, bit, store, entry):
    path = [entry, *entry.parents][level]
    path.chmod(path.stat().st_mode | bit)
    assert store.read(NAME) is None


def test_what_another_user_owns_is_neither_read_nor_written(store, folder, entry, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert store.read(NAME) is None and hits() == 0
    assert [*folder.glob("*/*")] == [entry]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path.with_name("moved"))])
def test_an_entry_is_a_plain_file(make, store, entry):
    entry.rename(entry.with_name("moved"))
    make(entry)
    assert store.read(NAME) is None


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing(code, folder, monkeypatch):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "replace", fail)
    assert [hits(), hits()] == [0, 1]  # This process keeps it.
    assert not [*folder.glob("*/*")]


def test_a_folder_that_cannot_be_made(folder):
    folder.write_text("mine")
    assert hits() == 0 and folder.read_text() == "mine"


def test_the_size_is_bounded_and_the_least_used_go_first(folder, monkeypatch):
    monkeypatch.setenv("BURNISH_CACHE_MB", "1")
    store = Store.configured()
    for number in range(400):
        store.write(digest_of(number), bytes(9000))
        store.touch(digest_of(0))
    assert 2**19 < sum(path.stat().st_size for path in folder.glob("*/*")) <= 2**20
    assert store.read(digest_of(0)) and store.read(digest_of(399))


def test_one_key_has_only_so_many_entries(store, monkeypatch):
    monkeypatch.setattr("burnish.cache.store.MAX_PER_KEY", 3)
    for number in range(9):
        store.write(f"{NAME}-{number}", CONTENT)
    assert len(store.names(NAME)) == 3 and store.read(f"{NAME}-8")


def test_a_user_with_no_home(folder, tmp_path, monkeypatch):
    for name in ("BURNISH_CACHE_DIR", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    assert hits() == 0 and not [*tmp_path.iterdir()]


def test_an_abandoned_draft_is_removed(store, entry):
    old, new = (entry.with_name(f"{NAME}-{number}.burnish-draft") for number in (1, 2))
    old.touch(), new.touch(), os.utime(old, (0, 0))
    store.write(NAME, CONTENT)
    assert {*entry.parent.iterdir()} == {entry, new}


def test_the_ways_to_turn_it_off(folder, monkeypatch):
    burnish.explain(double, 4)
    assert [hits(cache=False), hits(cache=False)] == [0, 0]
    assert burnish.njit(cache=False)(double)(4) == 8 and not folder.exists()
    assert [hits(), hits(), hits(cache=False)] == [0, 1, 0]
    monkeypatch.setenv("BURNISH_CACHE", "0")
    assert hits() == 0


def test_the_default_folder(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("BURNISH_CACHE_DIR")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert hits() == 0 and [*(tmp_path / "home").rglob("burnish/*/*.burnish")]


def test_the_command_shows_and_clears_only_its_own(folder, entry):
    strangers = [folder / "notes.txt", entry.with_name("notes.burnish"), folder / "other" / entry.name]
    for path in strangers:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    shown = CliRunner().invoke(app, ["cache"]).output
    assert shown == f"folder: {folder}\nholds:  1 entry, 0.0 MB of at most 256 MB\nstate:  on\n"
    assert CliRunner().invoke(app, ["cache", "--clear"]).output.startswith("removed 1 entry")
    assert {path for path in folder.rglob("*") if path.is_file()} == {*strangers}
    folder.chmod(0o777)
    assert "someone else" in CliRunner().invoke(app, ["cache"]).output


def test_a_bad_size(folder, monkeypatch):
    monkeypatch.setenv("BURNISH_CACHE_MB", "lots")
    with pytest.raises(ValueError, match="BURNISH_CACHE_MB must be a whole number"):
        hits()
    result = CliRunner().invoke(app, ["cache"])
    assert (result.exit_code, result.output.count("\n")) == (2, 1)


@pytest.mark.filterwarnings("error")
def test_a_method_of_a_builtin_class_is_not_looked_for_in_numpy():
    assert by_name(str.format) == ["name", "builtins", "str.format"]
