import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from teamwire.coordinator.formats import frames

NUMBERS = arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes()
ANY_ARRAY = arrays.arrays(
    NUMBERS | st.builds(lambda a, b: np.dtype([("a", a), ("b", b, (3, 2))]), NUMBERS, NUMBERS),
    arrays.array_shapes(min_dims=0, min_side=0),
)


@given(ANY_ARRAY)
def test_an_array_comes_back_whole_and_writable(array):
    back = frames.decode(frames.encode({3: [array]}))[3][0]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.writeable


def test_objects_are_never_sent():
    with pytest.raises(TypeError):
        frames.encode(np.array([object()]))


@settings(max_examples=500)
@given(st.integers(0, 90), st.binary(min_size=1, max_size=3))
def test_a_damaged_frame_raises_nothing_but_frame_error(position, junk):
    frame = bytearray(frames.encode({"a": np.zeros(2, [("x", "i4"), ("y", "f8", (2,))])}))
    frame[position : position + len(junk)] = junk
    with contextlib.suppress(frames.FrameError):
        assert b"object" not in repr(frames.decode(bytes(frame))).encode()
