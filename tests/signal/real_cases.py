"""Real recordings whose condition is known, with the options that ``diagnose`` needs."""

import fastfeat as ff

# Smith and Randall (2015) grade these 12 kHz drive-end records as clear (Y1) or clear but not
# classic (Y2). The four loads of one fault have consecutive numbers.
CWRU_RPM = (1797, 1772, 1750, 1730)
Y1 = {130: "outer", 209: "inner"}
Y2 = {105: "inner", 144: "outer", 169: "inner", 234: "outer"}
IMS = {"fs": 20_480, "rpm": 2000, "geometry": "IMS"}


def cwru(data, file, rpm=1797, fs=12_000):
    x = ff.read(data / "cwru" / f"{file}.mat", channels=["DE"]).data[0]
    return x, {"fs": fs, "rpm": rpm, "geometry": "6205"}


def graded(data, grade):
    """Each race fault of a grade, as (fault, signal, options)."""
    for first, fault in {"Y1": Y1, "Y2": Y2}[grade].items():
        for load, rpm in enumerate(CWRU_RPM):
            yield fault, *cwru(data, first + load, rpm)
    if grade == "Y2":
        yield "outer", *cwru(data, 197)


def samples(data):
    """Other rigs, as (fault, signal, options). An IMS snapshot holds four bearings."""
    ims = data / "samples" / "ims"
    mfpt = ff.read(data / "samples" / "mfpt" / "OuterRaceFault_vload_7.mat")
    yield "outer", mfpt.data, {"fs": mfpt.fs, "rpm": 1500, "geometry": "MFPT"}
    yield "outer", ff.read(ims / "2004.02.17.23.52.39").data, IMS
    yield "healthy", ff.read(ims / "2004.02.12.10.32.39").data, IMS
    yield "healthy", *cwru(data, 97, fs=48_000)
