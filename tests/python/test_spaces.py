"""Spaces, their elements and their masks, on the way to the wire and back. No server is needed."""

from collections import OrderedDict

import grpc
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import batch_space, iterate

import rlserve
from rlserve.arguments import from_struct, integer, to_struct
from rlserve.codec import Codec
from rlserve.masks import MaskCodec
from rlserve.spaces import conform, space_from_proto, space_to_proto
from rlserve.tensors import read_tensor, to_array
from rlserve.v1.agent_service_pb2 import ActRequest

SPACES = [
    Discrete(3, start=-1),
    Box(-1, 1, ()),
    Box(np.float32([-np.inf, 0]), np.float32([1, np.inf])),
    Box(0, 255, (3, 2, 3), np.uint8),
    Box(-(2**40), 2**40, (2,), np.int64),
    Box(0, 1, (3,), np.bool_),
    Box(-1e300, 1e300, (1,), np.float64),
    MultiDiscrete([[2, 3], [4, 5]], start=[[0, -1], [7, 0]]),
    MultiBinary(3),
    MultiBinary([2, 3]),
    Tuple([Discrete(2), Discrete(3), Discrete(4)]),
    Tuple([Tuple([Box(0, 1, (3,)), Discrete(2)]), Dict(a=Discrete(2))]),
    Tuple([Dict(a=Box(0, 1, (3,))), Discrete(2)]),
    Dict(OrderedDict(z=Tuple([Discrete(5), MultiBinary(2)]), a=Dict(b=Box(0, 1, (3, 3))))),
]
every_space = pytest.mark.parametrize("space", SPACES, ids=lambda space: str(space)[:40])


def tensors():
    return ActRequest().observations


@every_space
def test_a_space_survives_the_wire(space):
    received = space_from_proto(space_to_proto(space, "space"))
    assert received == space
    assert str(received) == str(space)


def test_the_widest_integer_bounds_do_not_wrap():
    limits = np.iinfo(np.int64)
    space = space_from_proto(space_to_proto(Box(limits.min, limits.max, (2,), np.int64), "space"))
    assert (space.low[0], space.high[0]) == (limits.min, limits.max)


def test_an_unsupported_space_is_named():
    with pytest.raises(rlserve.Error, match=r"space\.note is Text"):
        space_to_proto(Dict(note=spaces.Text(5)), "space")


@every_space
def test_an_element_survives_the_wire(space):
    codec, sent = Codec.of(space), tensors()
    space.seed(0)
    element = space.sample()
    assert not codec.is_batch(element)
    codec.write_one(element, "x", sent)
    received = codec.read_one(sent)
    assert received in space
    np.testing.assert_equal(received, element)


@every_space
@pytest.mark.parametrize("as_list", [False, True])
def test_a_batch_survives_the_wire(space, as_list):
    codec, sent, batched = Codec.of(space), tensors(), batch_space(space, 3)
    batched.seed(0)
    batch = batched.sample()
    given = list(iterate(batched, batch)) if as_list else batch
    assert codec.is_batch(given)
    codec.write(given, "x", True, sent)
    assert data_equivalence(codec.read(sent), batch, exact=True)
    np.testing.assert_equal(list(codec.elements(codec.read(sent))), list(iterate(batched, batch)))


@pytest.mark.parametrize("value", [1.5, 2**63, 2**80, np.float16(0.5), np.array(2.5, ">f4")])
def test_a_number_is_sent_as_it_is_for_the_server_to_judge(value):
    sent = tensors()
    Codec.of(Discrete(2)).write_one(value, "x", sent)
    assert read_tensor(sent[0]).tolist() == [value]


def test_strided_arrays_are_sent_in_row_major_order():
    sent = tensors()
    Codec.of(Box(0, 9, (2,))).write(np.array([[1, 2], [3, 4]]).T, "x", True, sent)
    assert read_tensor(sent[0]).tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("value", ["1", None, [1, None], [[1], [2, 3]], 1j, {}, b"1", 10**400])
def test_what_is_not_numbers_is_refused(value):
    with pytest.raises(rlserve.Error, match="x is .* must be a number") as failure:
        to_array(value, "x")
    assert failure.value.code == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (3, "x is 3, but must be a dict"),
        ({"b": 0}, r"x has the keys \['b'\], but must have \['a'\]"),
        ({"a": (0,)}, r"x\.a is \(0,\), but must be a tuple of length 2"),
        ({"a": (0, [1, 2, 3])}, r"x\.a\[1\] has shape \(3,\), but must have shape \(2,\)"),
        ({"a": ([0], [1, 2])}, r"x\.a\[0\] has shape \(1,\), but must have shape \(\)"),
    ],
)
def test_a_misshapen_element_is_refused_by_its_path(value, message):
    codec = Codec.of(Dict(a=Tuple([Discrete(2), Box(0, 1, (2,))])))
    with pytest.raises(rlserve.Error, match=message):
        codec.write_one(value, "x", tensors())


@pytest.mark.parametrize(
    ("space", "mask", "flags"),
    [
        (Discrete(3), (True, False, True), [1, 0, 1]),
        (MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1])), [0, 1, 1, 0, 1]),
        (MultiDiscrete([2, 3]), [[0, 1], [1, 0, 1]], [0, 1, 1, 0, 1]),
        (MultiDiscrete([2, 3]), [0, 1, 1, 0, 1], [0, 1, 1, 0, 1]),
        (MultiDiscrete([[2], [2]]), (([0, 1],), ([1, 0],)), [0, 1, 1, 0]),
        (MultiBinary(3), np.int8([0, 1, 2]), [1, 0, 0, 1, 1, 1]),
        (Tuple([Box(0, 1), Discrete(2), Discrete(2)]), (None, None, [0, 1]), [1, 1, 0, 1]),
        (Dict(a=Discrete(2), b=Discrete(1)), {"b": [1], "a": [0, 1]}, [0, 1, 1]),
    ],
)
def test_masks_flatten_to_a_flag_per_choice(space, mask, flags):
    assert MaskCodec(space).flatten(mask, "mask").tolist() == [flags]
    assert MaskCodec(space).flatten([mask, mask], "masks", 2).tolist() == [flags, flags]


def test_a_mask_of_the_wrong_width_is_refused():
    with pytest.raises(rlserve.Error, match=r"mask has shape \(0,\), but must have shape \(3,\)"):
        MaskCodec(Discrete(3)).flatten([], "mask")


def test_a_space_conforms_to_another_order_of_keys_but_not_to_other_parts():
    template = Dict(OrderedDict(z=Discrete(2), a=Discrete(3)))
    assert list(conform(Dict({"a": Discrete(3), "z": Discrete(2)}), template, "x")) == ["z", "a"]
    with pytest.raises(rlserve.Error, match=r"x\.a is Discrete\(4\), but the agent's is"):
        conform(Dict({"a": Discrete(4), "z": Discrete(2)}), template, "x")


def test_settings_take_numpy_values_and_keywords():
    settings = {"lambda_": np.float32(0.5), "a": {"b_": np.arange(2), "c": (True, None, "x")}}
    expected = {"lambda": 0.5, "a": {"b_": [0, 1], "c": [True, None, "x"]}}
    assert from_struct(to_struct(settings)) == expected


@pytest.mark.parametrize("value", [2**53 + 1, object()])
def test_a_setting_that_cannot_travel_exactly_is_refused(value):
    with pytest.raises(rlserve.Error, match=r"a\.b\[0\] is"):
        to_struct({"a": {"b": [value]}})


@pytest.mark.parametrize("value", [1.5, -1, 2**31, float("nan"), float("inf"), "1", None])
def test_an_integer_argument_is_never_rounded(value):
    assert integer(1e5, "steps") == integer(np.uint32(100_000), "steps") == 100_000
    with pytest.raises(rlserve.Error, match="steps is .* must be an integer"):
        integer(value, "steps")
