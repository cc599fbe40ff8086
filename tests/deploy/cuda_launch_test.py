"""Launches from a bundle through the driver API: cuda_launch_test.py TUNE [--rehearse].

With --rehearse each cubin holds its PTX, which the stand-in driver needs.
"""

import ctypes
import sys
import unittest
from ctypes import byref, c_size_t, c_ulonglong, c_void_p

import numpy as np
from shipped import DYNAMIC, Shipping, kernels_or_all
from staged import tilewright

# isort: split
from tilewright import _library, _tensors

REHEARSES = "--rehearse" in sys.argv
driver = ctypes.CDLL("libcuda.so.1")


def cuda(name, *arguments):
    status = getattr(driver, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def made(name, *arguments):
    handle = c_void_p()
    cuda(name, byref(handle), *arguments)
    return handle


class Launch:
    """A kernel's tensors on the GPU, each with its copy on the host."""

    def __init__(self, kernel, inputs, problem):
        self.kernel, self.problem = kernel, _library.arguments_of(problem)
        self.views = [_tensors.view_of(array) for array in inputs.values()]
        forms, count = (_library.Form * _library.MOST_TENSORS)(), c_size_t()
        self.call("tw_describe", forms, byref(count), None)
        self.arrays = {}
        for form in forms[: count.value]:
            name = form.name.decode()
            self.arrays[name] = inputs[name] if name in inputs else _tensors.make_like(None, form)
        self.views = [_tensors.view_of(array) for array in self.arrays.values()]
        for view, array in zip(self.views, self.arrays.values(), strict=True):
            view.data, view.device_type = made("cuMemAlloc_v2", c_size_t(array.nbytes)), 2

    def call(self, name, *rest):
        pointers = (c_void_p * len(self.views))(*map(ctypes.addressof, self.views))
        function = getattr(_library.library(), name)
        function(self.kernel._handle, pointers, len(pointers), self.problem, len(self.problem), *rest)

    def copy(self, to_gpu):
        for view, array in zip(self.views, self.arrays.values(), strict=True):
            places = [c_void_p(view.data), c_void_p(array.ctypes.data)][:: 1 if to_gpu else -1]
            cuda("cuMemcpyHtoD_v2" if to_gpu else "cuMemcpyDtoH_v2", *places, c_size_t(array.nbytes))


class CudaLaunch(Shipping):
    def setUp(self):
        super().setUp()
        self.device = ["--device", "cuda", *(["--debug", "source"] if REHEARSES else [])]
        cuda("cuInit", 0)
        cuda("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0))
        self.stream = made("cuStreamCreate", 0)

    def check_outputs(self, launch, case):
        cuda("cuStreamSynchronize", self.stream)
        launch.copy(to_gpu=False)
        for name, expected in case.outputs.items():
            atol = case.tolerance * np.abs(expected).mean()
            np.testing.assert_allclose(launch.arrays[name], expected, case.tolerance, atol, err_msg=name)

    def test_shipped_kernels_agree_with_numpy_at_sizes_that_were_not_tuned(self):
        for kernel in kernels_or_all("transpose") if REHEARSES else DYNAMIC:
            with self.subTest(kernel):
                case, inputs, _, bundle = self.export_around(kernel)
                launch = Launch(tilewright.Catalog(bundle)[kernel], inputs, case.problem)
                launch.copy(to_gpu=True)
                launch.call("tw_launch", self.stream)
                self.check_outputs(launch, case)

    def test_a_first_launch_with_tensor_maps_is_captured_in_a_graph(self):
        case, inputs, _, bundle = self.export_around("gemm", "M", N=72, K=40)
        if REHEARSES:
            self.assertIn(b'"box"', bundle.read_bytes())
        gemm = tilewright.Catalog(bundle)["gemm"]
        launch = Launch(gemm, inputs, {})
        graph = c_void_p()
        cuda("cuStreamBeginCapture_v2", self.stream, 0)
        launch.call("tw_launch", self.stream)
        cuda("cuStreamEndCapture", self.stream, byref(graph))
        launch.copy(to_gpu=True)
        cuda("cuGraphLaunch", made("cuGraphInstantiateWithFlags", graph, c_ulonglong(0)), self.stream)
        self.check_outputs(launch, case)
        self.assertRaisesRegex(tilewright.Error, "not in the memory of cuda:0", gemm, *inputs.values())


if __name__ == "__main__":
    unittest.main(argv=[word for word in sys.argv if word != "--rehearse"])
