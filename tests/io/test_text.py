import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfeat as ff
from fastfeat.io import decoding
from fastfeat.io.layout import TextLayout
from fastfeat.io.rows import parse_lines, parse_tidy
from tests.io.writers import X


def rows(form, n=300):
    return "".join(
        form.format(a=a, b=b, i=i, t=i / 2000) + "\n" for i, (a, b) in enumerate(X.T[:n])
    )


def commas(text):
    return text.replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "a.txt").write_bytes(text.encode(encoding))
        return ff.read(tmp_path / "a.txt", **options)

    return read


PLAIN = rows("{a},{b}")
SAME_NUMBERS = {
    "no header": PLAIN,
    "semicolons": commas("x;y\n" + rows("{a};{b}")),
    "tabs": commas(rows("{a}\t{b}")),
    "bars": rows("{a} | {b}"),
    "spaces": "   x      y\n" + rows("{a:10.4f}{b:10.4f}  "),
    "spaces and commas": commas(rows("{a} {b}")),
    "comma and space": rows("{a}, {b}"),
    "comma and tab": rows("{a},\t{b}"),
    "tab before a quote": rows('{a},\t"{b}"'),
    "labview": "Samples\t300\t300\nX_Value\tx\ty\tComment\n" + rows("\t{a}\t{b}"),
    "a sentence below": rows("{a} {b}") + "300 samples written\n",
    "quoted": commas(rows('"{a}","{b}"')),
    "titles": "Pump 7, 2024\n\n2024\nGain,10\nx,y\n" + PLAIN,
    "footer": "x,y\n" + PLAIN + "\nMean,0.1,0.2\nEnd of data\n",
    "trailing separators": "x;y;;\n" + rows("{a};{b};;") + ";;;\n",
    "some trailing separators": PLAIN.replace("\n", ",\n", 100),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "doubled line ends": PLAIN.replace("\n", "\r\r\n\n"),
    "comments": "# x y\n" + rows("{a} {b}").replace("\n", "\n# lap\n", 1),
    "fortran": rows("{a:+.5E} {b:+.5E}").replace("E", "D"),
    "minus sign": PLAIN.replace("-", "\u2212"),
    "index": ",x,y\n" + rows("{i},{a},{b}"),
    "unnamed index": rows("{i},{a},{b}"),
    "pandas": pd.DataFrame(X.T).to_csv(),
    "pandas without index": pd.DataFrame(X.T).to_csv(index=False),
    "text column": "state,x,y\n" + rows("pump 1,{a},{b}"),
    "in rows": "\n".join(",".join(map(str, row)) for row in X),
}


@pytest.mark.parametrize("text", SAME_NUMBERS.values(), ids=SAME_NUMBERS)
def test_the_numbers_of_the_clean_file(read, text):
    recording = read(text)
    assert_array_equal(recording.data, X)
    assert recording.fs is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "header",
    [
        "Zeit;Lüfter;b\nms;m/s²;µm",
        "Zeit [ms];Lüfter (m/s²);b / µm",
        "Zeit;Lüfter;b\n[ms];[m/s²];[µm]",
    ],
)
def test_names_and_units(read, header, encoding):
    body = "".join(f"{i / 2};{a};{b}\r\n" for i, (a, b) in enumerate(X.T))
    recording = read(f"Prüfstand 3\r\n{header}\r\n{commas(body)}", encoding)
    assert (recording.channels, recording.units) == (("Lüfter", "b"), ("m/s²", "µm"))
    assert recording.fs == 2000
    assert_array_equal(recording.data, X)


def test_names_with_spaces_above_aligned_columns(read):
    recording = read(
        "Time (s)   Drive end (g)   Fan end (g)\n" + rows("{t:8.4f}{a:12.4f}{b:12.4f}")
    )
    assert (recording.channels, recording.fs) == (("Drive end", "Fan end"), 2000)


def test_one_column_with_a_decimal_comma_or_two_columns(read):
    assert_array_equal(read(commas(rows("{a}"))).data, X[:1])
    assert_array_equal(read("acc\n12,5\n11,25\n").data, [[12.5, 11.25]])
    assert_array_equal(read("x,y\n12,5\n11,25\n").data, [[12, 11], [5, 25]])
    with pytest.raises(ff.ReadError, match="one number or two"):
        read("12,5\n11,25\n")


def test_thousands_separators_are_not_read_as_fractions(read):
    with pytest.raises(ff.ReadError, match="thousands separators"):
        read("x\ty\n" + "377\t5\n1,921\t6\n-512\t2\n" * 9)


@pytest.mark.parametrize("at", [1, 150, 300])
@pytest.mark.parametrize("bad", ["0.1,oops", "0.1", "0.1,0.2,0.3", "#DIV/0!,0.2", "ERR,0.2"])
def test_a_bad_row_is_an_error_with_its_line(read, at, bad):
    lines = ["x,y", *PLAIN.splitlines()]
    lines[at] = bad
    with pytest.raises(ff.ReadError, match=f"line {at + 1}\\b"):
        read("\n".join(lines))


@pytest.mark.parametrize("first", ["about 0.1257", "0.1257 spike", "OVERLOAD", "acc\nERR"])
def test_a_spoilt_first_sample_is_not_taken_for_a_heading(read, first):
    with pytest.raises(ff.ReadError, match="a heading or a spoilt sample"):
        read(f"{first}\n{rows('{a}')}")


@pytest.mark.parametrize(
    "heading",
    [
        "Sensor 1.2",
        "IR0.007",
        "1,797 rpm",
        "25600.000 Hz",
        "dt 0.0001",
        "error",
        "ch1",
        "dt 0.0005\nacc",
        "Gain: 0.125",
    ],
)
def test_a_heading_may_hold_a_number(read, heading):
    assert_array_equal(read(f"{heading}\n{rows('{a}')}Mean 0.1257\n").data, X[:1])


@pytest.mark.parametrize("text", ["time\n" + rows("{t}"), "time,acc\n" + rows("{t},")])
def test_times_alone_are_no_signal(read, text):
    with pytest.raises(ff.ReadError, match="times and no signal"):
        read(text)


def test_a_missing_sample_keeps_its_place(read):
    recording = read("x,y\n1.5,\nNaN,2.5\n#N/A,-inf\n3.5,1.5\n0.5,4.5\n")
    assert_array_equal(
        recording.data, [[1.5, np.nan, np.nan, 3.5, 0.5], [np.nan, 2.5, -np.inf, 1.5, 4.5]]
    )
    with pytest.raises(ff.ReadError, match="line 3 is empty"):
        read("1.5\n0.5\n\n2.5\n0.25\n")


@pytest.mark.parametrize("fs", [9600, 12_000, 25_600, 48_000])
@pytest.mark.parametrize("form", ["%.4f", "%.5f", "%.6g", "%r"])
def test_rounded_times_give_the_rate(read, fs, form):
    noise = np.random.default_rng(0).normal(size=8192)
    lines = (f"{form % (i / fs)},{x:.3f}\n" for i, x in enumerate(noise))
    assert read("time,x\n" + "".join(lines)).fs == fs


@pytest.mark.parametrize(
    ("header", "form", "fs"),
    [
        ("", "{t},{a}", 2000),
        ("x,Time_s\n", "{a},{t}", 2000),
        ("n,time_ms,x\n", "{i},{i},{a}", 1000),
        ("time,x\n", "{i},{a}", None),
        ("when;x\n", "05.03.2024 10:00:00,{i:03};{a}", 1000),
        ("when,x\n", "2024-03-05T10:00:00.{i:03}Z,{a}", 1000),
        ("Sample rate: 25.6 kHz\nx\n", "{a}", 25_600),
        ("Sampling frequency (Hz);51200\n", "{a}", 51_200),
        ("fs = 29.9\n", "{a}", None),
    ],
)
def test_sources_of_the_rate(read, header, form, fs):
    recording = read(header + rows(form))
    assert recording.fs == fs
    assert_array_equal(recording.data, X[:1])


def test_times_across_midnight(read):
    clock = pd.date_range("2024-03-05 23:59:59.9", periods=300, freq="1ms")
    assert read(pd.DataFrame({"x": X[0]}, clock).to_csv()).fs == 1000


@pytest.mark.parametrize("header", ["t,x\n", ""])
@pytest.mark.parametrize("lost", [1, 50])
def test_a_gap_is_reported(read, header, lost):
    lines = rows("{t},{a}").splitlines(keepends=True)
    with pytest.raises(ff.ReadError, match=r"a gap: it goes from 0.0495 to .* after sample 100"):
        read(header + "".join(lines[:100] + lines[100 + lost :]))


def test_a_slow_sine_in_the_first_column_is_a_channel(read):
    sine = np.sin(np.arange(2000) / 200)
    assert len(read("".join(f"{x},{-x}\n" for x in sine)).channels) == 2


def test_a_speed_that_rises_beside_a_signal_gives_no_rate(read):
    recording = read(rows("{a},{t}"))
    assert (len(recording.channels), recording.fs) == (2, None)


def test_a_second_block_does_not_hide_the_first(read):
    with pytest.raises(ff.ReadError, match="line 1 has 2 cell"):
        read(PLAIN + "\nSpectrum\n" + 3 * rows("{a},{b},{a}"))


def test_one_row_is_one_signal(read):
    assert_array_equal(read("0.5,-1.5,0.25").data, [[0.5, -1.5, 0.25]])


def test_odd_units_and_empty_rows_under_a_time_column(read):
    recording = read("t,x\ns,bar\n" + rows("{t},{a}").replace("\n", "\n,\n", 3))
    assert (recording.units, recording.fs) == (("bar",), 2000)
    assert_array_equal(recording.data, X[:1])


def test_a_clock_has_no_exponent(read):
    assert read("t;x\n9:05:01.500;1\n9:05:01.501e3;0\n9:05:01.502;2\n").fs == 1000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# 1.5 2.5\n", "no row of numbers"),
        ("x,y\n", "no columns of numbers"),
        ("<html><p>Error 404</p></html>", "web page"),
        ("\0" * 99, "neither a known format nor text"),
        ("Frequency (Hz),x\n" + rows("{i},{a}"), "spectrum"),
        ("path,rpm\na.wav,1797\nb.wav,1772\n", "a sheet"),
        ("Sample rate: 1000 Hz\nt,x\n" + rows("{t},{a}"), "2000 Hz by its time column"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(ff.ReadError, match=cause):
        read(text)


def test_a_large_file_in_pieces(read, monkeypatch):
    monkeypatch.setattr(decoding, "END_BYTES", 500)
    monkeypatch.setattr(decoding, "PIECE_BYTES", 333)
    lines = ["x (m/s²),y", *PLAIN.splitlines(), "Ende, geprüft"]
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        assert_array_equal(read("\r\n".join(lines), encoding).data, X)
    for at in range(2, 300, 7):
        with pytest.raises(ff.ReadError, match=f"line {at + 1}: 'oops'"):
            read("\n".join([*lines[:at], "1.5,oops", *lines[at:]]))
    monkeypatch.setattr(decoding, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(ff.ReadError, match="the limit is 1,000"):
        read(PLAIN)


@pytest.mark.parametrize("form", ["%r", "%.18e", "%.6f", "%.15g"])
def test_the_kernel_rounds_as_python_does(simd, form):
    rng = np.random.default_rng(0)
    scale = 10.0 ** (
        rng.integers(-9, 9, 20_000) if "f" in form else rng.integers(-250, 250, 20_000)
    )
    cells = [form % x for x in (rng.normal(size=20_000) * scale).tolist()]
    columns, _ = parse_tidy("\n".join(cells).encode(), TextLayout(" ", ".", "n"))
    assert_array_equal(columns[0], [float(cell) for cell in cells])


CELLS = [
    "1",
    "-0.5",
    "2,5",
    "1e3",
    "1e",
    ".5",
    "nan",
    "",
    " ",
    '"1.5"',
    '"a,b"',
    '"',
    "a",
    "9:05:01.5",
]
SCRAPS = [*CELLS, *",,;;\t\t  \n\n\n\r|#", "time", "(s)", "Sample rate: ", "1e999", "٣"]


@settings(max_examples=400)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), min_size=1, max_size=2),
    st.sampled_from(",;\t "),
    st.sampled_from(".,"),
    st.sampled_from(["n", "nn", "xn", "nx", "cn", "n-n"]),
)
def test_what_the_kernel_takes_it_reads_as_the_slow_pass_does(cells, separator, decimal, kinds):
    text, layout = "\n".join(map(separator.join, cells)), TextLayout(separator, decimal, kinds)
    columns, _ = parse_tidy(text.encode(), layout)
    if columns is not None and columns.size:
        assert_array_equal(columns, parse_lines(text, 1, layout))


@settings(max_examples=300)
@given(st.lists(st.sampled_from(SCRAPS), max_size=40).map("".join))
def test_any_text_gives_a_recording_or_a_stated_cause(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "scraps.txt"
    path.write_bytes(text.encode())
    try:
        outcome = f"{ff.read(path).data.size} samples"
    except ff.ReadError as error:
        outcome = error.cause
    assert not outcome.startswith(("0 samples", "the file is damaged"))
