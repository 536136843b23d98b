"""`render_mode="rgb_array"`."""

import numpy as np
import pytest

from harness import fails_with
from rlserve.picture import rasterize
from rlserve.v1 import env_service_pb2 as pb
from rlserve.v1.picture_pb2 import Picture

ORANGE, BROWN, RED = (0xF0, 0x8C, 0x2E), (0xB9, 0x85, 0x50), (0xE5, 0x48, 0x4D)


def center_of(frame, color):
    """As shares of the height and the width."""
    return np.argwhere((frame == color).all(axis=2)).mean(axis=0) / frame.shape[:2]


def test_every_environment_gives_frames(shared_client):
    for info in shared_client.list_envs():
        with shared_client.make(info.id, render_mode="rgb_array") as env:
            env.reset(seed=0)
            frame = env.render()
            assert env.metadata["render_fps"] > 0 and env.render_mode == "rgb_array"
        assert frame.dtype == np.uint8 and frame.shape[2] == 3 and frame.flags.writeable
        assert (frame != 255).any(axis=2).mean() > 0.01, info.id


def test_frames_show_the_state(shared_client):
    lake = shared_client.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array")
    lake.reset()
    lake.step(1)  # Down.
    assert center_of(lake.render(), ORANGE) == pytest.approx([3 / 8, 1 / 8], abs=0.02)

    # As in Gymnasium, a positive angle leans the pole right and the pendulum left.
    pole = shared_client.make("CartPole-v1", render_mode="rgb_array")
    pole.reset(options={"low": 0.2, "high": 0.2})
    rows, columns = np.nonzero((pole.render() == BROWN).all(axis=2))
    assert np.corrcoef(rows, columns)[0, 1] < -0.5
    pendulum = shared_client.make("Pendulum-v1", render_mode="rgb_array")
    (cosine, sine, _), _ = pendulum.reset(seed=0)
    rod = center_of(pendulum.render(), RED) - 0.5
    assert rod / np.linalg.norm(rod) == pytest.approx([-cosine, -sine], abs=0.02)


def test_a_vector_has_the_frames_of_its_copies(shared_client):
    envs = shared_client.make_vec("Taxi-v4", 3, render_mode="rgb_array")
    envs.reset(seed=5)
    env = envs.spec.make()
    for seed, frame in zip((5, 6, 7), envs.render(), strict=True):
        env.reset(seed=seed)
        np.testing.assert_array_equal(frame, env.render())


def test_rendering_needs_a_mode_and_a_reset(shared_client):
    assert shared_client.make("Taxi-v4").render() is None
    with fails_with("FAILED_PRECONDITION", "reset"):
        shared_client.make("Taxi-v4", render_mode="rgb_array").render()


def test_a_call_draws_no_more_than_a_reply_holds(shared_client):
    call = shared_client._connection.call
    create = pb.CreateEnvRequest(env={"id": "Gambler-v0"}, max_reply_bytes=10_000)
    handle = call(create, pb.CreateEnvResponse).handle
    call(pb.ResetRequest(handle=handle), pb.ResetResponse)
    reply = call(pb.RenderRequest(handle=handle, envs=[0] * 256), pb.RenderResponse)
    assert len(reply.pictures) > 1 and reply.ByteSize() <= 10_000
    with fails_with("RESOURCE_EXHAUSTED", "256"):
        call(pb.RenderRequest(handle=handle, envs=[0] * 257), pb.RenderResponse)


def test_shapes_of_any_size_are_drawn():
    def drawn(kind, points, size=0, text=""):
        shape = Picture.Shape(kind=kind, color="#000000", points=points, size=size, text=text)
        return (rasterize(Picture(width=8, height=6, shapes=[shape])) < 255).any(axis=2)

    assert np.argwhere(drawn("KIND_RECTANGLE", [1, 2, 3, 3])).tolist() == [[2, 1], [2, 2]]
    assert not drawn("KIND_RECTANGLE", [1, 1, 1, 5], 9).any()
    for side in (0.5, 1, 1.5, 2, 3):
        assert drawn("KIND_RECTANGLE", [0, 0, side, 5], 100).any()
    assert drawn("KIND_CIRCLE", [4, 3], 2048).all() and drawn("KIND_CIRCLE", [4, 3], 0).sum() <= 1
    assert drawn("KIND_LINE", [-16384, 3, 16384, 3], 1)[3].all()
    assert drawn("KIND_TEXT", [4, 3], 6, "<é€🎲>").any()
