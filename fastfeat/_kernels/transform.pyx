"""A complex forward FFT that kernels can call without the GIL, whichever library runs it."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.exc cimport PyErr_SetInterrupt
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.string cimport memset


cdef class Transform:
    """`execute(plan, source, target)` leaves `source` as it is, and is safe on many threads."""


cdef class PythonTransform(Transform):
    """Calls `function(source, target)` with two buffers of `length` complex numbers."""

    cdef Py_ssize_t size

    def __init__(self, function, Py_ssize_t length, Py_ssize_t itemsize):
        self.execute = call_python
        self.plan = <void*>self
        self.owner = function
        self.length = length
        self.size = length * itemsize


cdef void call_python(void* plan, void* source, void* target) noexcept with gil:
    cdef PythonTransform transform = <PythonTransform>plan
    # An error cannot leave a kernel, so all bits are set first: the result is then NaN.
    memset(target, 0xFF, transform.size)
    try:
        transform.owner(
            PyMemoryView_FromMemory(<char*>source, transform.size, PyBUF_WRITE),
            PyMemoryView_FromMemory(<char*>target, transform.size, PyBUF_WRITE),
        )
    except KeyboardInterrupt:
        PyErr_SetInterrupt()  # Raise it again once the kernel has returned.
