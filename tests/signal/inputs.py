"""Signals and memory layouts that the kernels' tests share."""

import numpy as np
import pandas as pd

import fastfeat as ff

FS = 512.0

# Every kernel, as a function of the array alone.
KERNELS = {
    "statistics": lambda x, **options: ff.statistics(x, **{"fs": FS, **options}),
    "envelope": lambda x, **options: ff.envelope_spectrum(x, **{"fs": FS, **options})[1],
    "emd": ff.emd,
    "eemd": lambda x, **options: ff.eemd(x, n_members=7, **options),
    "ceemdan": lambda x, **options: ff.ceemdan(x, n_members=7, **options),
}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def mix():
    t = np.arange(512) / FS
    return np.sin(2 * np.pi * 5 * t) + 0.5 * np.sin(2 * np.pi * 60 * t) + 0.2 * noise(512)


def read_only(x, _):
    x = x.copy()
    x.flags.writeable = False
    return x


def memory_mapped(x, folder):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode="r")


def misaligned(x, _):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


# Each gives the values of a 2-D array in another form.
LAYOUTS = {
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "misaligned": misaligned,
    "strided": lambda x, _: np.repeat(x, 3, axis=1)[:, ::3],
    "reversed time": lambda x, _: x[:, ::-1].copy()[:, ::-1],
    "reversed rows": lambda x, _: x[::-1].copy()[::-1],
    "fortran": lambda x, _: np.asfortranarray(x),
    "big-endian": lambda x, _: x.astype(x.dtype.newbyteorder(">")),
    "list": lambda x, _: x.tolist(),
    "frame": lambda x, _: pd.DataFrame(x),
    "nullable frame": lambda x, _: pd.DataFrame(x).astype("Float64"),
}
