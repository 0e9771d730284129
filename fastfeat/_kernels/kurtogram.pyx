"""The kurtosis of every band in Antoni's tree of halves and thirds.

A node is a complex signal whose band lies between 0 and half its own sample rate.
"""

from libc.math cimport NAN, isfinite
from libc.string cimport memset

from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.simd cimport LANES, first_lanes, load, real, splat, store, total, vector
from fastfeat._kernels.spectrum cimport Level, measure_level

cdef enum:
    MAX_LEVELS = 24
    MAX_PARTS = 3
    # A filter for `parts` bands reaches this many times `parts` samples to each side.
    REACH = 4


cdef struct Node:
    real* re
    real* im
    Py_ssize_t n


cdef struct Tree:
    int levels
    # Shaped (REACH * parts + 1, parts, 2): each band's taps from the centre outwards.
    const real* halving
    const real* thirding
    # The two halves that are open at each level, and a node's samples sorted by phase.
    Node nodes[MAX_LEVELS + 1][2]
    Node phases[MAX_PARTS]
    double* out


def band_kurtoses(
    const real[:, :] windows, int levels, const real[:, :, ::1] halving,
    const real[:, :, ::1] thirding, double[:, ::1] out,
):
    """Fill a row of `out` for each window: 1 band, then 2, 3, 4, 6, 8 and so on to 2^levels."""
    cdef Py_ssize_t n = windows.shape[1], row, i
    cdef Scratch scratch = Scratch()
    cdef Tree tree
    cdef Level level
    cdef Node* root = &tree.nodes[0][0]
    tree.levels, tree.halving, tree.thirding = levels, &halving[0, 0, 0], &thirding[0, 0, 0]
    root[0] = new_node(n, scratch)
    for i in range(1, levels + 1):
        tree.nodes[i][0], tree.nodes[i][1] = new_node(n >> i, scratch), new_node(n >> i, scratch)
    for i in range(MAX_PARTS):
        tree.phases[i] = new_node(n // 2 + 1, scratch)
    with nogil:
        for row in range(windows.shape[0]):
            level, tree.out = measure_level(&windows[row, 0], n), &out[row, 0]
            if not isfinite(level.rest):
                for i in range(out.shape[1]):
                    out[row, i] = NAN
                continue
            centre(&windows[row, 0], n, level, root.re)
            tree.out[0] = real_kurtosis(root.re, n)
            descend(&tree, root[0], 0, 0)


cdef Node new_node(Py_ssize_t n, Scratch scratch) except *:
    cdef Py_ssize_t size = n * sizeof(real)
    return Node(
        <real*>memset(scratch.take(size), 0, size), <real*>memset(scratch.take(size), 0, size), n
    )


cdef inline void centre(const real* x, Py_ssize_t n, Level level, real* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = ((x[i] - level.first) - level.rest) * level.scale


cdef inline double real_kurtosis(const real* x, Py_ssize_t n) noexcept nogil:
    cdef vector power, second = splat(0), fourth = splat(0)
    cdef Py_ssize_t i = 0
    while i < n:
        power = first_lanes(load(x + i) * load(x + i), n - i)
        second += power
        fourth += power * power
        i += LANES
    return n * total(fourth) / total(second) ** 2 - 3


cdef void descend(Tree* tree, Node node, int level, Py_ssize_t place) noexcept nogil:
    """Measure everything under the node that is number `place` of its level."""
    cdef Py_ssize_t count = 1 << level, half
    cdef Node* halves = tree.nodes[level + 1]
    # The row of 2^k bands starts at 5 * 2^(k - 1) - 4, and the row of thirds comes after it.
    cdef double* row = tree.out + 5 * count - 4
    split(tree, node, 2, tree.halving, halves, row + 2 * place)
    if level + 1 < tree.levels:
        split(tree, node, 3, tree.thirding, NULL, row + 2 * count + 3 * place)
        for half in range(2):
            descend(tree, halves[half], level + 1, 2 * place + half)


cdef inline void split(
    Tree* tree, Node node, int parts, const real* taps, Node* children, double* out
) noexcept nogil:
    """Filter a node into equal bands, at every `parts`th sample that the whole filter covers."""
    cdef Py_ssize_t n = (node.n - 1) // parts - 2 * REACH + 1, i = 0
    cdef vector re[MAX_PARTS]
    cdef vector im[MAX_PARTS]
    cdef vector second[MAX_PARTS]
    cdef vector fourth[MAX_PARTS]
    cdef vector power
    cdef Node phases[MAX_PARTS]
    cdef int part
    for part in range(parts):
        phases[part] = tree.phases[part]
        second[part] = fourth[part] = splat(0)
    sort_by_phase(node, parts, phases)
    while i < n:
        filter_at(phases, parts, taps, i, re, im)
        for part in range(parts):
            power = first_lanes(re[part] * re[part] + im[part] * im[part], n - i)
            second[part] += power
            fourth[part] += power * power
            if children:
                store(children[part].re + i, re[part])
                store(children[part].im + i, im[part])
        i += LANES
    for part in range(parts):
        out[part] = n * total(fourth[part]) / total(second[part]) ** 2 - 2
    if children:
        children[0].n = children[1].n = n
        shift_down(children[1])


cdef inline void sort_by_phase(Node node, int parts, Node* phases) noexcept nogil:
    cdef Py_ssize_t i
    cdef int phase
    for phase in range(parts):
        for i in range(node.n // parts + 1):
            phases[phase].re[i] = node.re[parts * i + phase]
        for i in range(node.n // parts + 1):
            phases[phase].im[i] = node.im[parts * i + phase]


cdef inline void filter_at(
    const Node* phases, int parts, const real* taps, Py_ssize_t i, vector* re, vector* im
) noexcept nogil:
    """One vector of each band. Taps at one distance from the centre are conjugates."""
    cdef int part, step, phase, late, early
    cdef vector late_re, late_im, early_re, early_im
    for part in range(parts):
        re[part] = load(phases[0].re + i + REACH) * taps[2 * part]
        im[part] = load(phases[0].im + i + REACH) * taps[2 * part]
    for step in range(REACH):
        for phase in range(1, parts + 1):
            late, early = REACH + step + phase // parts, REACH - step - 1
            late_re = load(phases[phase % parts].re + i + late)
            late_im = load(phases[phase % parts].im + i + late)
            early_re = load(phases[parts - phase].re + i + early)
            early_im = load(phases[parts - phase].im + i + early)
            taps += 2 * parts
            for part in range(parts):
                re[part] += (early_re + late_re) * taps[2 * part]
                re[part] += (late_im - early_im) * taps[2 * part + 1]
                im[part] += (early_im + late_im) * taps[2 * part]
                im[part] += (early_re - late_re) * taps[2 * part + 1]


cdef inline void shift_down(Node node) noexcept nogil:
    """The upper half comes out above half its rate. Alternate signs move it down."""
    cdef Py_ssize_t i
    for i in range(1, node.n, 2):
        node.re[i], node.im[i] = -node.re[i], -node.im[i]
