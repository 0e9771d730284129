import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastfeat as ff
from fastfeat import _kernels
from fastfeat.io import decoding
from tests.io.writers import X, commas, rows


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
    "full-width digits": "x,y\n"
    + PLAIN.translate({ord(c): ord(c) + 0xFEE0 for c in "0123456789."}),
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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["±2g", "°C", "µm"])
def test_a_file_may_start_with_a_symbol(read, name, encoding):
    assert read(f"{name},µ\n{PLAIN}", encoding).channels == (name, "µ")


def test_a_word_far_down_a_large_file_settles_its_encoding(read):
    text = "x,y,note\n" + rows("{a},{b},ok") * 300 + "Abtastrate;geprüft 0,5 µm\n"
    assert "geprüft 0,5 µm" in read(text, "cp1252").notes[0]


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


@pytest.mark.parametrize(
    "line",
    ["Operator,Smith", "Sensor,PCB 352C33", "Date,12 March 2024", "Gain,10\nFile name,a.csv"],
)
def test_a_setting_above_two_columns_does_not_name_them(read, line):
    plain, timed = (read(f"{line}\n{body}") for body in (PLAIN, rows("{t},{a}")))
    assert (plain.channels, plain.notes, timed.channels, timed.fs) == (("0", "1"), (), ("0",), 2000)


def test_a_unit_above_two_columns_is_theirs(read):
    recording = read("Unit,g\n" + PLAIN)
    assert (recording.channels, recording.units) == (("0", "1"), ("g", "g"))


@pytest.mark.parametrize("names", ["sensor,reference", "sensor,sensor2", "model,measured"])
def test_names_that_only_resemble_a_setting(read, names):
    assert read(f"{names}\n{PLAIN}").channels == tuple(names.split(","))


def as_text(table):
    return pd.DataFrame(table).to_csv(header=False, index=False)


@pytest.mark.parametrize("width", [2, 5, 8])
def test_one_signal_wrapped_over_several_columns_is_not_read_as_channels(read, width):
    noise = np.random.default_rng(0).normal(size=8002)
    table = np.convolve(noise, [1, 1, 1], "valid").reshape(-1, width)
    with pytest.raises(ff.ReadError, match=f"written {width} samples to a line"):
        read(as_text(table))
    assert_array_equal(read(as_text(table), channels=1).data[0], table[:, 1])


@pytest.mark.parametrize("phase", [0, np.pi / 2, 2 * np.pi / 3])
@pytest.mark.parametrize("hertz", [50, 3300])
def test_channels_that_share_a_tone_are_channels(read, phase, hertz):
    angles = 2 * np.pi * hertz / 12_000 * np.arange(4000)[:, None] - phase * np.arange(3)
    table = np.sin(angles) + np.random.default_rng(0).normal(0, 0.1, angles.shape)
    assert_array_equal(read(as_text(table)).data, table.T)


def test_thousands_separators_are_not_read_as_fractions(read):
    with pytest.raises(ff.ReadError, match="thousands separators"):
        read("x\ty\n" + "377\t5\n1,921\t6\n-512\t2\n" * 9)


@pytest.mark.parametrize("at", [1, 150, 300])
@pytest.mark.parametrize(
    "bad", ["0.1,oops", "0.1", "0.1,0.2,0.3", "#DIV/0!,0.2", "ERR,0.2", "(0.1),(0.2)"]
)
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


@pytest.mark.parametrize(
    ("line", "fs"),
    [
        ("Sample Rate: 1,000,000", 1e6),
        ("SampleRate=2.5MS/s", 2.5e6),
        ("Sampling rate [kHz]: 12,8", 12_800),
        ("Sampling Frequency\t48 000 Hz", 48_000),
        ("Sample rate: 25600,0", 25_600),
        ("Abtastrate: 400 Hz", 400),
        ("Samples per sec. 240", 240),
        ("Measurement Frequency,85.7 Hz", 85.7),
        ("Sample interval (ms): 0.5", 2000),
        ("Sampling period = 39.0625 us", 25_600),
        ("dt 0.5", None),
        ("Sample rate: 25.600", None),
        ("Sample rate: 0", None),
        ("Sample rate: 10:00:00", None),
        ("Sample rate divider: 4", None),
        ("Shaft rate: 1797", None),
        ("Baud rate: 115200", None),
        ("Data rate: 250 kbit/s", None),
        ("rate,25", None),
        ("Rate: 1797 rpm", None),
        ("Interval: 10 min", None),
        ("Sample rate: 100 Hz, sample rate: 400 Hz", None),
    ],
)
def test_rates_as_titles_state_them(read, line, fs):
    assert read(f"{line}\nx\ty\n" + rows("{a}\t{b}")).fs == fs
    assert read(f"{line}\nx\n" + rows("{a}")).fs == fs


def test_long_rows(read):
    x = np.tile(X, 5)
    lines = [";".join(map(str, row)) for row in x]
    assert_array_equal(read(commas("\n".join(lines))).data, x)
    with pytest.raises(ff.ReadError, match="line 1 has 1501 cell"):
        read("\n".join([lines[0] + ";0.5", lines[1], lines[1]]))


def test_a_small_table_above_the_recording_is_noted(read):
    recording = read("t,oil\n0,20.5\n1,20.6\n\nt,x,y\n" + rows("{t},{a},{b}"))
    assert recording.notes == ("left out numbers above the table, such as '0,20.5'",)


def test_rows_to_skip(read):
    text = "25600,2\nrig 7\nx,y\n" + PLAIN
    with pytest.raises(ff.ReadError, match=r"line 2: 'rig 7'.*--skip-rows.*skip_rows"):
        read(text)
    assert_array_equal(read(text, skip_rows=1).data, X)
    with pytest.raises(ff.ReadError, match="line 304: 'oops'"):
        read(text + "1.5,oops\n", skip_rows=1)
    with pytest.raises(ff.ReadError, match="after skip_rows=999"):
        read(text, skip_rows=999)


def test_names_that_do_not_line_up_are_not_used(read):
    recording = read("Titles,x,y\n" + PLAIN)
    assert (recording.channels, "does not line up" in recording.notes[0]) == (("0", "1"), True)


def test_signals_in_rows_have_names_but_no_other_numbers(read):
    lines = [",".join(map(str, row)) for row in X]
    assert read(f"x (g),{lines[0]}\ny (g),{lines[1]}").channels == ("x", "y")
    assert_array_equal(read(pd.DataFrame(X).to_csv()).data, X)
    with pytest.raises(ff.ReadError, match="'1797' may or may not belong"):
        read(f"1797,{lines[0]}\n1772,{lines[1]}")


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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# 1.5 2.5\n", "no row of numbers"),
        ("25600\n" + rows("{a}"), "line 1 could be a setting or a sample.*--skip-rows"),
        (rows("10:00:00.{i:03} -> {a},{b}"), "could be the signal"),
        ("X,MATH\nSequence,dBV\n" + rows("{i},{a}"), "as if it were a spectrum"),
        ('{\n"x": [\n' + rows("{a},"), "it is JSON"),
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
    monkeypatch.setattr("fastfeat.io.rows.PIECE", 334)
    lines = ["x (m/s²),y", *PLAIN.splitlines(), "Ende, geprüft"]
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        assert_array_equal(read("\r\n".join(lines), encoding).data, X)
    assert_array_equal(read(rows("{a}\n")).data, X[:1])
    for at in range(2, 300, 7):
        with pytest.raises(ff.ReadError, match=f"line {at + 1}: 'oops'"):
            read("\n".join([*lines[:at], "1.5,oops", *lines[at:]]))
    monkeypatch.setattr(decoding, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(ff.ReadError, match="the limit is 1,000"):
        read(PLAIN)


@pytest.mark.parametrize(
    ("form", "decades"), [("%r", 250), ("%.18e", 250), ("%.6f", 7), ("%.14e", 6), ("%+.5E", 12)]
)
def test_numbers_round_as_python_does(read, form, decades):
    rng = np.random.default_rng(0)
    values = rng.uniform(1, 9, 20_000) * rng.choice([-1, 1], 20_000)
    cells = [form % x for x in (values * 10.0 ** rng.integers(-decades, decades, 20_000)).tolist()]
    assert_array_equal(read("\n".join(cells)).data[0], [float(cell) for cell in cells])


@settings(max_examples=500)
@given(st.from_regex(r"[-+]?[0-9]{0,17}\.?[0-9]{0,9}([eE][-+]?[0-9]{0,2})?", fullmatch=True))
def test_what_the_kernel_takes_it_reads_as_python_does(cell):
    text, out = f"{cell};1\r\n2;{cell}".encode(), np.zeros((2, 3))
    if _kernels.delimited.parse(text, len(text), ord(";"), ord("."), out) >= 0:
        assert out[:, :2].tobytes() == np.array([[float(cell), 2], [1, float(cell)]]).tobytes()


def test_a_quote_that_does_not_close_takes_in_no_rows(read):
    lines = rows("{a},{b},ok").splitlines()
    lines[100], lines[200] = lines[100].replace("ok", '"5 in'), lines[200] + '"'
    assert_array_equal(read("\n".join(["x,y,remark", *lines])).data, X)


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
