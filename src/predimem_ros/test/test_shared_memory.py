import fcntl
import os

from predimem_ros import network, shared_memory


def test_only_settled_files_without_a_living_owner_are_removed(tmp_path):
    for name in ("dead", "living", "young", "port7411"):
        (tmp_path / f"fastrtps_{name}").touch()
        (tmp_path / f"fastrtps_{name}_el").touch()
        if name != "young":
            os.utime(tmp_path / f"fastrtps_{name}_el", (0, 0))
    os.utime(tmp_path / "fastrtps_young_el", (2**31, 2**31))

    def left():
        return {path.name.split("_")[1] for path in tmp_path.iterdir()}

    with (tmp_path / "fastrtps_living_el").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shared_memory.remove_orphans(tmp_path)
        assert left() == {"living", "young", "port7411"}
        shared_memory.remove_orphans(tmp_path, ports=True)
        assert left() == {"living", "young"}


def test_the_users_own_transport_profile_is_kept(monkeypatch):
    monkeypatch.setenv(network.PROFILE_VARIABLE, "mine.xml")
    assert shared_memory.image_transport() == {}
