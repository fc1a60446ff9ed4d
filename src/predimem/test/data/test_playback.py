"""A recorded episode as an emulated robot's cameras."""

import numpy as np
import pytest

from predimem.core.errors import InputError
from predimem.core.images import encode_png
from predimem.core.messages import Episode, Phase
from predimem.core.units import to_ns
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.playback import Playback, open_playback, time_limit_of, with_cameras_of
from support.toy_robot import PROFILE, picture

TIMES = np.array([0, 0.1, 0.2, 0.3, 0.6, 0.7])


def record(path):
    labels = {"task": "t", "instruction": "go", "labelled_by": ""}
    info = EpisodeInfo(**labels, period=0.1, frames=len(TIMES), cameras=("phone", "eye"), joints=())
    none, pictures = np.zeros((len(TIMES), 0)), [encode_png(picture(frame)) for frame in range(len(TIMES))]
    write_episode(path, info, Signals(TIMES, none, none, TIMES, none, none), dict.fromkeys(info.cameras, pictures))
    return open_playback(path)


def test_it_plays_by_the_clock_from_each_episodes_start_and_waits_out_a_pause(tmp_path):
    playback = Playback(record(tmp_path / "a.episode"), to_ns(0.1))

    def shown(*times):
        sent = [playback.step(to_ns(time)) for time in times]
        assert all([image.camera for image in images] in ([], ["phone", "eye"]) for images in sent)
        return [int(images[1].load()[0, 0, 0]) if images else None for images in sent]

    def tell(time, phase, name="first", started=5.0):
        playback.receive(Episode(name, to_ns(time), to_ns(started), "go", phase), to_ns(time))

    assert shown(4.0, 4.05, 4.1) == [0, None, 0]
    tell(5.0, Phase.RUNNING)
    assert shown(5.0, 5.19, 5.2) == [0, 1, 2]
    tell(5.2, Phase.PAUSED)
    assert shown(5.3, 9.0) == [2, 2]
    tell(9.2, Phase.RUNNING)
    assert shown(9.3, 9.4, 9.7, 12.0) == [3, 3, 5, 5]
    assert playback.wake == to_ns(12.1)
    tell(12.0, Phase.ENDED)
    assert shown(12.1) == [0]
    tell(20.05, Phase.RUNNING, "second", 20.05)
    assert shown(20.05, 20.15) == [0, 1]


def test_the_robot_gets_the_episodes_cameras_and_rate(tmp_path):
    recorded = record(tmp_path / "a.episode")
    robot = with_cameras_of(recorded.info, PROFILE)
    assert (robot.camera_names, robot.rates.camera, robot.joints) == (("phone", "eye"), 10, PROFILE.joints)
    assert robot.cameras[1].topic == PROFILE.cameras[0].topic
    assert time_limit_of(recorded) == 10.7


def test_a_folder_will_do_only_while_it_holds_one_episode(tmp_path):
    assert record(tmp_path / "a.episode").path == open_playback(tmp_path).path
    record(tmp_path / "b.episode")
    (tmp_path / "a.mp4").touch()
    for name, cause in (("", "holds 2 episodes"), ("c.episode", "does not exist"), ("a.mp4", "dataset import")):
        with pytest.raises(InputError, match=cause):
            open_playback(tmp_path / name)
