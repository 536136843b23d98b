"""Pictures and histories, as other programs read them."""

import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator


def read_video(folder):
    (path,) = folder.glob("*.mp4")
    with VideoFileClip(path) as clip:
        return clip.fps, list(clip.iter_frames())


def test_record_video_films_an_episode(shared_client, tmp_path):
    env = shared_client.make("CliffWalking-v1", render_mode="rgb_array")
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        recorder.reset(seed=0)
        drawn = [env.render()]
        for action in (0, 1, 1):
            recorder.step(action)
            drawn.append(env.render())
    fps, frames = read_video(tmp_path / "videos")
    assert fps == 4 and np.shape(frames) == np.shape(drawn)
    differences = [[np.abs(a.astype(int) - b).mean() for a in drawn] for b in frames]
    assert list(np.argmin(differences, axis=1)) == [0, 1, 2, 3]


def test_record_video_films_a_vector(shared_client, tmp_path):
    envs = shared_client.make_vec("CartPole-v1", 2, render_mode="rgb_array")
    recorder = gymnasium.wrappers.vector.RecordVideo(envs, str(tmp_path / "videos"))
    recorder.reset(seed=0)
    recorder.step(np.array([0, 1]))
    pixels = sum(frame.size for frame in envs.render())
    recorder.close()
    fps, frames = read_video(tmp_path / "videos")
    assert fps == 50 and [frame.size for frame in frames] == [pixels] * 2


def test_tensorboard_reads_a_history_once_however_often_it_is_exported(client, tmp_path):
    agent = client.create_agent("taxi", "q-learning", "Taxi-v4")
    for _ in range(2):
        agent.train(5000)
        folder = agent.export_tensorboard(tmp_path / "logs")
    assert folder == tmp_path / "logs/taxi"
    history = agent.history()
    names = {name for point in history for name in point.values}
    assert "episode_return" in names and history[-1].transitions == 10_000

    scalars = event_accumulator.EventAccumulator(str(folder)).Reload()
    dashboard = plugin_event_accumulator.EventAccumulator(str(folder), {"tensors": 0}).Reload()
    assert set(scalars.Tags()["scalars"]) == names
    for name in names:
        points = [point for point in history if name in point.values]
        assert [(event.step, event.wall_time, event.value) for event in scalars.Scalars(name)] == [
            (point.transitions, point.time, pytest.approx(point.values[name])) for point in points
        ]
        assert [event.step for event in dashboard.Tensors(name)] == [p.transitions for p in points]
