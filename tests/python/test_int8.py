import numpy as np
import pytest
from helpers import net

from caffe2.python import workspace


@pytest.fixture(autouse=True)
def quantized_blob():
    workspace.ResetWorkspace()
    workspace.FeedBlob("x", np.float32([[-1, 0, 2]]))
    workspace.RunNetOnce(net(("Int8Quantize", "x", "q", {"Y_scale": 0.5, "Y_zero_point": 10})))


def test_an_int8_tensor_comes_with_its_scale_and_zero_point():
    fetched = workspace.FetchInt8Blob("q")
    assert fetched._fields == ("data", "scale", "zero_point")
    assert (fetched.data.dtype, fetched.data.tolist()) == (np.uint8, [[8, 10, 14]])
    assert fetched[1:] == (0.5, 10)


def test_each_fetch_refuses_the_other_kind_of_blob():
    with pytest.raises(TypeError, match="FetchInt8Blob"):
        workspace.FetchBlob("q")
    with pytest.raises(AssertionError, match="FetchBlob"):
        workspace.FetchInt8Blob("x")


def test_feeding_makes_an_ordinary_tensor_again():
    workspace.FeedBlob("q", np.uint8([[1, 2, 3]]))
    assert workspace.FetchBlob("q").tolist() == [[1, 2, 3]]
