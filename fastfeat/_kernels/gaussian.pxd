# The dense steps that the Gaussian-mixture kernels share. Matrices are stored by rows, and only
# their lower triangles are used.

from libc.math cimport M_PI, log, sqrt

from fastfeat._kernels.simd cimport LANES, load, splat, total, vector


cdef inline double cholesky(
    const double* covariance, double* lower, Py_ssize_t d, double floor
) noexcept nogil:
    """Factorise, with squared pivots raised to ``floor``, and return the log-determinant."""
    cdef Py_ssize_t i, j, k
    cdef double rest, product = 1, log_determinant = 0
    for j in range(d):
        for i in range(j, d):
            rest = covariance[i * d + j]
            for k in range(j):
                rest -= lower[i * d + k] * lower[j * d + k]
            if i == j:
                lower[j * d + j] = sqrt(rest if rest > floor else floor)
            else:
                lower[i * d + j] = rest / lower[j * d + j]
        product *= lower[j * d + j]
        if not 1e-100 < product < 1e100:
            log_determinant += log(product)
            product = 1
    return 2 * (log_determinant + log(product))


cdef inline double whiten(
    const double* covariance, double* whitener, Py_ssize_t d, double floor
) noexcept nogil:
    """Write the inverse of the Cholesky factor, and return the log of the density at the mean."""
    cdef Py_ssize_t i, j, k
    cdef double entry, log_determinant = cholesky(covariance, whitener, d, floor)
    for i in range(d):
        whitener[i * d + i] = 1 / whitener[i * d + i]
        for j in range(i):
            entry = 0
            for k in range(j, i):
                entry -= whitener[i * d + k] * whitener[k * d + j]
            whitener[i * d + j] = entry * whitener[i * d + i]
    return -0.5 * (d * log(2 * M_PI) + log_determinant)


cdef enum:
    TILE = 32  # rows handled together, stored by column so that every inner loop vectorises


cdef inline void squared_distances(
    const double* centred, const double* whitener, Py_ssize_t d, bint diagonal, double* out
) noexcept nogil:
    """Squared Mahalanobis distances of a (d, TILE) block from which the mean was taken."""
    cdef double[TILE] whitened, squares
    cdef Py_ssize_t i, j, row
    for row in range(TILE):
        squares[row] = 0
    for i in range(d):
        for row in range(TILE):
            whitened[row] = whitener[i * d + i] * centred[i * TILE + row]
        for j in range(0 if diagonal else i):
            for row in range(TILE):
                whitened[row] += whitener[i * d + j] * centred[j * TILE + row]
        for row in range(TILE):
            squares[row] += whitened[row] * whitened[row]
    for row in range(TILE):
        out[row] = squares[row]


cdef inline void centre(
    const double* tile, const double* mean, Py_ssize_t d, double* centred
) noexcept nogil:
    cdef Py_ssize_t i, row
    cdef double middle
    for i in range(d):
        middle = mean[i]
        for row in range(TILE):
            centred[i * TILE + row] = tile[i * TILE + row] - middle


cdef inline Py_ssize_t count_tiles(const double[:, ::1] rows) noexcept nogil:
    return (rows.shape[0] + TILE - 1) // TILE


cdef inline Py_ssize_t load_tile(
    const double[:, ::1] rows, Py_ssize_t start, double* tile
) noexcept nogil:
    """Transpose rows into a (d, TILE) block, and return how many. The last one fills the rest."""
    cdef Py_ssize_t i, row, size = min(<Py_ssize_t>TILE, rows.shape[0] - start)
    for row in range(TILE):
        for i in range(rows.shape[1]):
            tile[i * TILE + row] = rows[start + min(row, size - 1), i]
    return size


cdef inline void add_moments(
    const double* centred,
    const double* weights,
    Py_ssize_t d,
    bint diagonal,
    double* first,
    double* second,
) noexcept nogil:
    """Add the weighted sums of a (d, TILE) block and of its products to ``first``, ``second``."""
    cdef vector weighted[TILE]
    cdef vector products
    cdef Py_ssize_t i, j, part
    for i in range(d):
        products = splat(0)
        for part in range(TILE // LANES):
            weighted[part] = load(weights + part * LANES) * load(centred + i * TILE + part * LANES)
            products += weighted[part]
        first[i] += total(products)
        for j in range(i if diagonal else 0, i + 1):
            products = weighted[0] * load(centred + j * TILE)
            for part in range(1, TILE // LANES):
                products += weighted[part] * load(centred + j * TILE + part * LANES)
            second[i * d + j] += total(products)
