ctypedef void (*Execute)(void* plan, void* source, void* target) noexcept nogil


cdef class Transform:
    cdef Execute execute
    cdef void* plan
    cdef object owner
    cdef readonly Py_ssize_t length
    # Room that `target` must have after the result. Lengths with small factors need none.
    cdef Py_ssize_t working_reals
