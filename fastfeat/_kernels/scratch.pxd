cdef enum:
    # Vector loops may overrun either end of a scratch array by this many bytes.
    MARGIN_BYTES = 1024


cdef class Scratch:
    cdef list _blocks
    cdef void* take(self, Py_ssize_t size) except NULL
