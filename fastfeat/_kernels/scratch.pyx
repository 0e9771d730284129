"""Aligned working memory that lives as long as one call of a kernel."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport uintptr_t
from libc.string cimport memset

cdef enum:
    CACHE_LINE = 64


cdef class Scratch:
    def __cinit__(self):
        self._blocks = []

    cdef void* take(self, Py_ssize_t size) except NULL:
        """`size` uninitialised bytes, between margins of zeros."""
        # Large blocks all start on a page, so unstaggered arrays would fight for cache sets.
        cdef Py_ssize_t lead = MARGIN_BYTES + (1 + 5 * len(self._blocks)) * CACHE_LINE
        block = PyByteArray_FromStringAndSize(NULL, lead + size + MARGIN_BYTES)
        self._blocks.append(block)
        cdef char* start = PyByteArray_AS_STRING(block) + lead
        start -= <uintptr_t>start % CACHE_LINE
        memset(start - MARGIN_BYTES, 0, MARGIN_BYTES)
        memset(start + size, 0, MARGIN_BYTES)
        return start
