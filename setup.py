"""The extensions and their flags. Everything else is in pyproject.toml."""

import os
import shutil
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fastfeat/_kernels")
BUILT_ONCE = {"cpu", "fftw", "scratch", "support", "transform"}
ALSO_FLOAT32 = {
    "chirp",
    "combs",
    "envelope",
    "quality",
    "radix",
    "soft_envelope",
    "spectral_shape",
    "statistics",
}

if sysconfig.get_platform().startswith("win"):
    FLAGS = ["/O2", "/std:c11"]
else:
    FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]

AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
LEVELS = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    LEVELS |= {"avx2": AVX2, "avx512": [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl"]}
if chosen := os.environ.get("FASTFEAT_BUILD_LEVELS"):
    LEVELS = {name: LEVELS[name] for name in chosen.split(",")}


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        f"fastfeat._kernels.{name}",
        [source.as_posix()],
        include_dirs=[str(KERNELS), numpy.get_include()],
        depends=[header.as_posix() for header in KERNELS.glob("*.h")],
        extra_compile_args=FLAGS + flags,
    )


def builds(translated: Extension) -> list[Extension]:
    """One extension for each SIMD level and precision, all from the same generated C."""
    source = Path(translated.sources[0])
    if source.stem in BUILT_ONCE:
        return [extension(source.stem, source, [])]
    variants = dict(LEVELS)
    if source.stem in ALSO_FLOAT32:
        variants |= {f"{name}_float32": [*LEVELS[name], "-DFASTFEAT_FLOAT32"] for name in LEVELS}
    extensions = []
    for variant, flags in variants.items():
        # A copy for each variant keeps their object files apart.
        copy = shutil.copy2(source, source.with_name(f"{source.stem}_{variant}.c"))
        (KERNELS / variant).mkdir(exist_ok=True)
        extensions.append(extension(f"{variant}.{source.stem}", Path(copy), flags))
    return extensions


# Cython's worker processes import this file again.
if __name__ == "__main__":
    translated = cythonize(
        [
            # Cython's own support code, compiled once and not into every build of every kernel.
            Extension("fastfeat._kernels.support", ["support.c"]),
            *(path.as_posix() for path in sorted(KERNELS.glob("*.pyx"))),
        ],
        shared_utility_qualified_name="fastfeat._kernels.support",
        nthreads=os.cpu_count(),
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
        },
    )
    setup(
        ext_modules=[built for module in translated for built in builds(module)],
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
