"""How many threads the pool is to have."""

import os

import pytest

from burnish.backends import cores

V1 = "33 25 0:29 {root} {place} rw,nosuid shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
V2 = "30 24 0:26 {root} {place} rw,nosuid - cgroup2 cgroup2 rw,nsdelegate\n"
OTHERS = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n34 25 0:30 / /nowhere rw - cgroup cgroup rw,cpuset\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "mount", "root", "files", "expected"),
    [
        ("0::/\n", V2, "/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", V2, "/", {"cpu.max": "max 100000\n"}, None),
        ("0::/\n", V2, "/", {"cpu.max": "1000 100000\n"}, 1),
        ("0::/\n", V2, "/", {"cpu.max": "nonsense"}, None),
        ("0::/a/b\n", V2, "/", {"a/b/cpu.max": "800000 100000\n", "a/cpu.max": "300000 100000\n"}, 3),
        ("0::/a/b\n", V2, "/", {"c/cpu.max": "100000 100000\n"}, None),
        ("3:cpuset:/x\n2:cpu,cpuacct:/job\n0::/\n", V1, "/", version_1("job", 400000) | version_1(".", -1), 4),
        ("2:cpu,cpuacct:/docker/f00\n", V1, "/docker/f00", version_1(".", 250000), 3),
        ("2:cpu,cpuacct:/elsewhere\n", V1, "/docker/f00", version_1(".", 100000), 1),
        ("2:cpu,cpuacct:/\n", V1, "/", version_1(".", -1), None),
    ],
)
@pytest.mark.skipif(os.name != "posix", reason="cgroups have POSIX paths")
def test_the_tightest_quota_counts(tmp_path, groups, mount, root, files, expected):
    place = tmp_path / "control groups"
    for name, content in files.items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (place / name).write_text(content)
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text(OTHERS + mount.format(root=root, place=str(place).replace(" ", "\\040")))
    assert cores.cpu_quota(str(tmp_path)) == (expected or cores.MAX_THREADS)


def test_a_system_without_cgroups_has_no_quota(tmp_path):
    assert cores.cpu_quota(str(tmp_path)) == cores.MAX_THREADS


@pytest.mark.parametrize(
    ("own", "openmp", "quota", "expected"),
    [
        ("", "", 99, 8),
        ("", "", 3, 3),
        ("", "2", 99, 2),
        ("", " 4,2", 99, 4),
        ("", "64", 99, 8),
        ("", "0", 99, 8),
        ("", "many", 99, 8),
        ("5", "1", 99, 5),
        (" 20 ", "", 3, 20),
    ],
)
def test_settings(monkeypatch, own, openmp, quota, expected):
    monkeypatch.setenv("BURNISH_NUM_THREADS", own)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(4, 12)), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    assert cores.thread_count() == expected


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5", "1025", "9" * 5000])
def test_a_bad_setting_is_named(monkeypatch, setting):
    monkeypatch.setenv("BURNISH_NUM_THREADS", setting)
    with pytest.raises(ValueError, match=r"^BURNISH_NUM_THREADS must be an integer from 1 to 1024, not .{3,42}$"):
        cores.thread_count()
