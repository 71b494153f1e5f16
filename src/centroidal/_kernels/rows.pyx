"""A no-copy description of the input, which the kernels of every instruction set read."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memset

from centroidal._runtime.centroidal_pool cimport Team

import numpy as np

cdef dict KINDS = {np.dtype(np.longdouble): LONG_DOUBLE} | {
    np.dtype(code): kind
    for code, kind in zip(
        ["f8", "f4", "f2", "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"],
        [FLOAT64, FLOAT32, FLOAT16, BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64],
    )
}


cdef void* address(array) except? NULL:
    """Where a NumPy array's data starts. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    PyBuffer_Release(&view)
    return view.buf


cdef Strip last_axis(array, Py_ssize_t* outer_stride=NULL) except *:
    cdef Py_buffer view
    cdef Strip strip
    dtype = array.dtype
    strip.swapped = not dtype.isnative
    strip.kind = KINDS[dtype.newbyteorder() if strip.swapped else dtype]
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    strip.data, strip.stride, strip.size = <char*>view.buf, view.strides[view.ndim - 1], view.itemsize
    cdef uintptr_t offsets = <uintptr_t>view.buf | <uintptr_t>strip.stride | <uintptr_t>view.strides[0]
    strip.irregular = strip.swapped or offsets % strip.size != 0
    if outer_stride:
        outer_stride[0] = view.strides[0]
    PyBuffer_Release(&view)
    return strip


include "structure.pxi"
include "csr.pxi"


cdef class Rows:
    """Rows held as a 2-D array, a list of column arrays or a CSR matrix, all checked by the door."""

    def __init__(self, source, names=None, bint frugal=False, bint unsorted=False):
        cdef Py_ssize_t column
        self.source, self.names = source, names
        if isinstance(source, np.ndarray):
            self.n, self.d = source.shape
            self.values = last_axis(source, &self.row_stride)
            self.nbytes = self.n * self.d * self.values.size
            self.single = self.values.kind == FLOAT32
        elif isinstance(source, list):
            self.n, self.d = len(source[0]), len(source)
            self.arena = Arena()
            self.columns = <Strip*>self.arena.empty(self.d, sizeof(Strip))
            self.single = True
            for column in range(self.d):
                self.columns[column] = last_axis(source[column])
                self.nbytes += self.n * self.columns[column].size
                self.single &= self.columns[column].kind == FLOAT32
        else:
            self.n, self.d = source.shape
            self.sparse, self.unsorted = True, unsorted
            self.owned = source.data, np.ascontiguousarray(source.indptr), np.ascontiguousarray(source.indices)
            self.values = last_axis(self.owned[0])
            self.starts, self.indices = last_axis(self.owned[1]), last_axis(self.owned[2])
            self.longest = longest_line(self.starts, self.n)
            self.nbytes = sum([part.nbytes for part in self.owned])
            self.single = self.values.kind == FLOAT32
        if frugal:  # the input lies on disk, or this copy of it has used up its size
            self.nbytes = 0
        self.total_weight = self.n

    cdef Rows clone(self):
        cdef Rows twin = Rows.__new__(Rows)
        twin.n, twin.d, twin.nbytes, twin.longest = self.n, self.d, self.nbytes, self.longest
        twin.sparse, twin.unsorted = self.sparse, self.unsorted
        twin.single, twin.normalize = self.single, self.normalize
        twin.source, twin.names, twin.owned = self.source, self.names, self
        twin.values, twin.row_stride, twin.columns = self.values, self.row_stride, self.columns
        twin.starts, twin.indices, twin.shift, twin.gain = self.starts, self.indices, self.shift, self.gain
        twin.weights, twin.weight_array, twin.total_weight = self.weights, self.weight_array, self.total_weight
        return twin

    def weighted(self, weights):
        """The same rows with a contiguous float64 weight for each."""
        cdef Rows twin = self.clone()
        twin.weight_array, twin.total_weight = weights, weights.sum()
        twin.weights = <double*>address(weights)
        return twin

    def mapped(self, shift=None, gain=None, bint normalize=False):
        """The same rows, loaded as (x - shift) · gain and then, if asked, brought to length 1."""
        cdef Rows twin = self.clone()
        shift, gain = [None if v is None else np.array(v, np.float64, order="C") for v in (shift, gain)]
        twin.owned = self, shift, gain
        twin.shift = <double*>(NULL if shift is None else address(shift))
        twin.gain = <double*>(NULL if gain is None else address(gain))
        twin.normalize = normalize
        return twin

    @property
    def dtype(self):
        """The type of results."""
        return np.float32 if self.single else np.float64
