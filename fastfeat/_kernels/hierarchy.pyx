"""Agglomerative clustering by the classification likelihood of free Gaussians (Fraley 1998)."""

import numpy as np

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, exp, log

from fastfeat._kernels.gaussian cimport cholesky

cimport cython


@cython.final
cdef class Clusters:
    cdef Py_ssize_t n, d
    cdef double offset
    cdef double[::1] sizes, traces, costs
    cdef double[:, ::1] means, joint, lower
    cdef double[:, :, ::1] scatters

    def __init__(self, rows):
        self.n, self.d = rows.shape
        self.offset = max(rows.var(axis=0).mean(), DBL_MIN)
        self.sizes, self.traces = np.ones(self.n), np.zeros(self.n)
        self.costs = np.full(self.n, log(self.offset))
        self.means = np.array(rows, order="C")
        self.scatters = np.zeros((self.n, self.d, self.d))
        self.joint, self.lower = np.zeros((2, self.d, self.d))

    cdef double joint_trace(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef Py_ssize_t i
        cdef double distance = 0, pull = 1 / (1 / self.sizes[a] + 1 / self.sizes[b])
        for i in range(self.d):
            distance += (self.means[a, i] - self.means[b, i]) ** 2
        return self.traces[a] + self.traces[b] + pull * distance

    cdef void joint_scatter(self, Py_ssize_t a, Py_ssize_t b, double* out) noexcept nogil:
        cdef Py_ssize_t i, j
        cdef double step, pull = 1 / (1 / self.sizes[a] + 1 / self.sizes[b])
        for i in range(self.d):
            step = pull * (self.means[a, i] - self.means[b, i])
            for j in range(i + 1):
                out[i * self.d + j] = (
                    self.scatters[a, i, j] + self.scatters[b, i, j]
                    + step * (self.means[a, j] - self.means[b, j])
                )

    cdef double joint_cost(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        """The trace stands in for the determinant, which is zero for d rows or fewer."""
        cdef double size = self.sizes[a] + self.sizes[b], determinant = 0
        if size > self.d:
            self.joint_scatter(a, b, &self.joint[0, 0])
            determinant = exp(
                cholesky(&self.joint[0, 0], &self.lower[0, 0], self.d, 1e-15 * self.offset)
                - self.d * log(size)
            )
        return size * log(determinant + (self.joint_trace(a, b) + self.offset) / size)

    cdef double price(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        return self.joint_cost(a, b) - self.costs[a] - self.costs[b]

    cdef void merge(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef Py_ssize_t i
        self.costs[a] = self.joint_cost(a, b)
        self.traces[a] = self.joint_trace(a, b)
        self.joint_scatter(a, b, &self.scatters[a, 0, 0])
        self.sizes[a] += self.sizes[b]
        for i in range(self.d):
            self.means[a, i] += (self.means[b, i] - self.means[a, i]) * (
                self.sizes[b] / self.sizes[a]
            )
        self.sizes[b] = 0


cdef inline Py_ssize_t cheapest(const double* prices, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, best = 0
    cdef double lowest = prices[0]
    for i in range(n):
        if prices[i] < lowest:
            best, lowest = i, prices[i]
    return best


def merges(rows):
    """The n - 1 merges in order, as (kept, joined). A cluster goes by its first row."""
    cdef Clusters clusters = Clusters(rows)
    cdef Py_ssize_t n = clusters.n, step, a, b, other
    merged_array = np.empty((n - 1, 2), np.intp)
    cdef Py_ssize_t[:, ::1] merged = merged_array
    # Row b holds the prices of joining each earlier cluster, and partners[b] the cheapest.
    cdef double[:, ::1] prices = np.full((n, n), INFINITY)
    cdef double[::1] lowest = np.full(n, INFINITY)
    cdef Py_ssize_t[::1] partners = np.zeros(n, np.intp)
    with nogil:
        for b in range(1, n):
            for a in range(b):
                prices[b, a] = clusters.price(a, b)
            partners[b] = cheapest(&prices[b, 0], b)
            lowest[b] = prices[b, partners[b]]
        for step in range(n - 1):
            b = cheapest(&lowest[0], n)
            a = partners[b]
            merged[step, 0], merged[step, 1] = a, b
            clusters.merge(a, b)
            lowest[b] = INFINITY
            for other in range(n):
                if clusters.sizes[other] == 0:
                    continue
                prices[other, b] = INFINITY
                if other != a:
                    prices[max(a, other), min(a, other)] = clusters.price(a, other)
                if other == a or partners[other] == a or partners[other] == b:
                    partners[other] = cheapest(&prices[other, 0], other)
                elif prices[other, a] < lowest[other]:
                    partners[other] = a
                lowest[other] = prices[other, partners[other]]
    return merged_array
