"""Attribute the lines of a window's envelope spectra, so that none counts for two causes.

Frequencies and speeds are in bins. A series is four harmonics, and its score their mean score.
"""

from libc.math cimport exp, fabs, isnan, log, round, sqrt

from fastfeat._kernels.lines cimport (
    Lines, fit_series, height, lower_peak, peak_at, series_product,
)
from fastfeat._kernels.scratch cimport Scratch
from fastfeat._kernels.shaft cimport (
    CLEAR_PEAK, RULING_LEAD, TALLIES, Support, best_supported, count_votes, fastest, is_shown,
    most_votes, speed_at, support_size,
)

cdef enum:
    HARMONICS = 4
    # The rows of `attribute`'s output.
    INNER = 0
    OUTER = 1
    BALL = 2
    CAGE = 3
    UNEXPLAINED = 4
    MACHINE = 5
    SIDEBAND_PAIRS = 4

# How far slip and an inexact geometry may move a fault's series from where the speed puts it.
cdef double SLIP = 0.03
cdef double FAULT_SCORE = 3.0, FAINT_SCORE = 2.5
# A series that modulates the whole unwhitened band is a large part of the vibration.
cdef double WHOLE_BAND_WEIGHT = 1.5
cdef double MAINS_DRIFT = 0.002


cdef struct Series:
    double frequency
    double score
    double depth
    double band


cdef struct Envelope:
    # One band's rows, as in `faults.Envelope`, and by how much its lines are marked down.
    const float* ratios
    const float* background
    const float* mean_power
    Py_ssize_t n
    float penalty


cdef struct Window:
    const Envelope* envelopes
    Py_ssize_t row
    # A copy of each band's ratios, from which the lines that are explained are cut.
    float* ratios
    Py_ssize_t n_bands
    # Each bin's highest ratio in any band.
    Lines highest
    const double* orders
    double hertz
    Support support
    double speed
    double votes
    bint shown
    # The speeds that the signal does not rule out.
    double low
    double high


def attribute(
    float[:, ::1] spectra, list envelopes, list penalties, const double[:, ::1] ranges,
    const double[::1] orders, double seconds, double[:, ::1] speeds, double[:, :, ::1] out,
):
    """Find each window's speed within its range, and the series of each fault.

    `spectra` holds the ratios of the tapered spectra, and ends in a bin of 1. `envelopes` has a
    `faults.Envelope` for each band. The last is the whole band, unwhitened, and only adds to the
    depths. `orders` is empty, or that of each fault.

    A row of `speeds` gets the speed and whether the signal shows it. A row of `out` gets a `Series`
    for each fault, for what is unexplained, and for the shaft or the mains. It is left as it is if
    the window has no envelope.
    """
    cdef Py_ssize_t n = 0, most = 0, row, band
    cdef Scratch scratch = Scratch()
    cdef Envelope* bands = <Envelope*>scratch.take(len(envelopes) * sizeof(Envelope))
    cdef const float[:, ::1] ratios, background
    cdef const float[::1] mean_power
    cdef Window window
    for band in range(len(envelopes)):
        ratios, background, mean_power, _ = envelopes[band]
        bands[band] = Envelope(
            &ratios[0, 0], &background[0, 0], &mean_power[0], ratios.shape[1], penalties[band]
        )
        n = max(n, ratios.shape[1])
    for row in range(ranges.shape[0]):
        most = max(most, support_size(ranges[row, 0], ranges[row, 1]))
    window.envelopes, window.n_bands = bands, len(envelopes) - 1
    window.ratios = <float*>scratch.take(len(envelopes) * (n + 1) * sizeof(float))
    window.highest = Lines(<float*>scratch.take((n + 1) * sizeof(float)), n)
    window.support.votes = <float*>scratch.take(TALLIES * most * sizeof(float))
    window.hertz, window.orders = seconds, &orders[0]
    with nogil:
        for row in range(ranges.shape[0]):
            window.row = row
            window.support.low = ranges[row, 0]
            window.support.n = support_size(ranges[row, 0], ranges[row, 1])
            if copy_ratios(&window):
                find_speed(&window, Lines(&spectra[row, 0], spectra.shape[1] - 1))
                if orders.shape[0]:
                    find_faults(&window, <Series*>&out[row, 0, 0])
                speeds[row, 0], speeds[row, 1] = window.speed, window.shown


cdef bint copy_ratios(Window* window) noexcept nogil:
    """What a band lacks counts as background. Return whether any band has an envelope."""
    cdef Py_ssize_t band, n, k
    cdef Envelope envelope
    cdef float* ratios
    cdef float factor
    cdef bint found = False
    for band in range(window.n_bands + 1):
        envelope, ratios = window.envelopes[band], band_of(window, band).ratios
        envelope.ratios += window.row * envelope.n
        n, factor = 0 if isnan(envelope.ratios[0]) else envelope.n, 1 / envelope.penalty
        for k in range(n):
            ratios[k] = envelope.ratios[k] * factor
        for k in range(n, window.highest.n + 1):
            ratios[k] = 1
        found |= n > 0
    return found


cdef inline Lines band_of(Window* window, Py_ssize_t band) noexcept nogil:
    return Lines(window.ratios + band * (window.highest.n + 1), window.highest.n)


cdef void merge_bands(Window* window) noexcept nogil:
    cdef Py_ssize_t band, k
    cdef float* highest = window.highest.ratios
    cdef const float* ratios
    for k in range(window.highest.n + 1):
        highest[k] = window.ratios[k]
    for band in range(1, window.n_bands):
        ratios = band_of(window, band).ratios
        for k in range(window.highest.n):
            highest[k] = max(highest[k], ratios[k])


cdef void find_speed(Window* window, Lines spectrum) noexcept nogil:
    cdef Support support = window.support
    merge_bands(window)
    count_votes(support, spectrum, window.highest, window.hertz)
    cdef Py_ssize_t best = best_supported(support), first = 0, last = support.n - 1
    cdef double least = min(support.votes[best] - RULING_LEAD, 0.6 * support.votes[best])
    while support.votes[first] < least:
        first += 1
    while support.votes[last] < least:
        last -= 1
    window.speed, window.shown = speed_at(support, best), is_shown(support, best)
    window.votes = support.votes[best]
    # With a line at half of it, a weakly supported speed is more likely twice the cage's.
    if window.votes < 2 * RULING_LEAD and height(window.highest, window.speed / 2) > 2 * CLEAR_PEAK:
        window.shown = False
    window.low, window.high = speed_at(support, first), speed_at(support, last)


cdef void find_faults(Window* window, Series* found) noexcept nogil:
    cdef int fault, lead
    allow_for_cage(window)
    cdef double shaft = fit_series(window.highest, window.low, window.high, 4 * HARMONICS)
    # Something that strikes twice per turn gives no votes, but is in step with the shaft too.
    cdef Series twice = with_first_harmonic(window, best_series(window, 2 * shaft, 2 * shaft), 0)
    found[MACHINE] = stronger(best_series(window, shaft, shaft), twice)
    cdef Series doubtful = remove_mains(window, &found[MACHINE])
    found[CAGE] = fault_series(window, CAGE)
    if found[CAGE].score >= FAINT_SCORE:
        discount(window, refit(window, found[CAGE].frequency, 8 * HARMONICS))
    discount(window, shaft)
    for fault in range(CAGE):
        found[fault] = fault_series(window, fault)

    lead = leading_fault(window, found)
    if found[lead].score >= FAULT_SCORE:
        if lead != CAGE and is_doubtful(window, found, lead):
            doubtful = stronger(doubtful, found[lead])
            remove_series(window, found[lead].frequency)
            lead = UNEXPLAINED
        else:
            settle_speed(window, found[lead], lead)
            remove_fault(window, found[lead].frequency, lead)
        for fault in range(UNEXPLAINED):
            if fault != lead:
                found[fault] = with_first_harmonic(window, fault_series(window, fault), 0)
    if twice.score >= FAULT_SCORE:
        remove_series(window, twice.frequency)
    if window.votes >= 2 * RULING_LEAD:
        remove_series(window, window.speed)
    else:
        flatten(window, window.speed, 1.5)
        flatten(window, 2 * window.speed, 1.5)
    for fault in range(UNEXPLAINED):
        if fault != lead and found[fault].score >= FAINT_SCORE:
            remove_series(window, found[fault].frequency)
    found[UNEXPLAINED] = stronger(doubtful, strongest_series(window))


cdef void allow_for_cage(Window* window) noexcept nogil:
    """What passes for the shaft's line may be the cage's second harmonic, at a higher speed."""
    cdef double cage = window.speed / 2, speed = cage / window.orders[CAGE]
    if not window.speed < speed < fastest(window.support) * (1 + SLIP):
        return
    cdef Series series = with_first_harmonic(window, best_series(window, cage, cage), 0)
    if window.votes < 2 * RULING_LEAD or series.score >= FAINT_SCORE:
        window.high = max(window.high, speed)
    if window.votes < 1.3 * RULING_LEAD or series.score >= FAINT_SCORE:
        window.shown = False


cdef inline Series stronger(Series one, Series other) noexcept nogil:
    return other if other.score > one.score else one


cdef inline Series fault_series(Window* window, int fault) noexcept nogil:
    cdef double order = window.orders[fault]
    # The largest slip and the largest error of the speed seldom come together.
    cdef double slip = max(SLIP - (window.high / window.low - 1) / 8, SLIP / 2)
    cdef double low = order * window.low * (1 - slip), high = order * window.high * (1 + slip)
    # A cage strikes so seldom that its depth is spread over many harmonics.
    cdef Series series = best_series(window, low, high, HARMONICS * (4 if fault == CAGE else 1))
    return with_first_harmonic(window, series, 0 if fault == CAGE else 1)


cdef Series best_series(
    Window* window, double low, double high, int depth_harmonics=HARMONICS
) noexcept nogil:
    """In the band that gives it the highest score."""
    cdef Series best = Series(low, 0, 0, 0)
    cdef Py_ssize_t band
    cdef double frequency, product, most = 0, clear = exp(HARMONICS * FAULT_SCORE)
    for band in range(window.n_bands):
        frequency = fit_series(band_of(window, band), low, high, HARMONICS)
        product = series_product(band_of(window, band), frequency, HARMONICS)
        if product > most:
            best.frequency, best.band, most = frequency, band, product
    best.score = log(most) / HARMONICS
    for band in range(window.n_bands):
        product = series_product(band_of(window, band), best.frequency, HARMONICS)
        if band == best.band or product > clear:
            best.depth = max(best.depth, depth(window, band, best.frequency, depth_harmonics))
    cdef double whole = depth(window, window.n_bands, best.frequency, HARMONICS)
    best.depth = max(best.depth, WHOLE_BAND_WEIGHT * whole)
    return best


cdef double depth(Window* window, Py_ssize_t band, double frequency, int count) noexcept nogil:
    """How deeply a series modulates the band: its amplitude over the envelope's mean."""
    cdef Lines lines = band_of(window, band)
    cdef Envelope envelope = window.envelopes[band]
    cdef const float* background = envelope.background + window.row * envelope.n
    cdef double power = 0
    cdef Py_ssize_t harmonic, k, nearest
    for harmonic in range(1, count + 1):
        nearest = <Py_ssize_t>(harmonic * frequency + 0.5)
        for k in range(max(1, nearest - 1), min(envelope.n, nearest + 2)):
            # The mean of noise is its median over ln 2.
            power += (lines.ratios[k] - 1.44) * background[k]
    power *= envelope.penalty / envelope.mean_power[window.row]
    return 2 * sqrt(power) if power > 0 else 0


cdef Series with_first_harmonic(Window* window, Series series, double slack) noexcept nogil:
    """Cap the score by the first line's: other series, and their skirts, reach the higher ones."""
    cdef float first = height(band_of(window, <Py_ssize_t>series.band), series.frequency)
    series.score = min(series.score, log(1 + first) + slack)
    return series


cdef inline double refit(Window* window, double frequency, int count) noexcept nogil:
    return fit_series(window.highest, frequency - 0.25, frequency + 0.25, count)


cdef void discount(Window* window, double frequency) noexcept nogil:
    """Let each line of the shaft's or the cage's series count only as far as it stands out of it.

    These have so many harmonics that any fault's series finds some. The neighbours are taken two
    places away, since the next ones may be a true fault's sidebands.
    """
    cdef Py_ssize_t band, harmonic, k
    cdef Lines lines
    cdef float two_below, one_below, own, two_above, others, contrast
    for band in range(window.n_bands):
        lines, harmonic = band_of(window, band), 3
        two_below, one_below = height(lines, frequency), height(lines, 2 * frequency)
        while 1 < frequency and harmonic * frequency < lines.n:
            own = height(lines, harmonic * frequency)
            two_above = height(lines, (harmonic + 2) * frequency)
            # The first two harmonics have many causes, and are no measure on their own.
            others = max(two_below, two_above) if harmonic > 4 else sqrt(two_below * two_above)
            contrast = own / others
            if own > 4 and contrast ** 3 < own:
                k = peak_at(lines, harmonic * frequency, 0.8 + 0.001 * harmonic * frequency)
                if k:
                    lower_peak(lines, k, contrast ** 3)
            two_below, one_below, harmonic = one_below, own, harmonic + 1


cdef int leading_fault(Window* window, const Series* found) noexcept nogil:
    """The fault whose lines are explained first."""
    cdef int fault, top = INNER, lead
    for fault in range(CAGE):
        top = fault if found[fault].score > found[top].score else top
    # Ball and outer race faults can come with stronger cage lines, so the cage comes last.
    if found[top].score < FAULT_SCORE:
        return CAGE
    lead = top
    for fault in range(CAGE):
        if is_same_series(found[fault], found[top]):
            if merit(window, found[fault], fault) > merit(window, found[lead], lead):
                lead = fault
    return lead


cdef inline bint is_same_series(Series one, Series other) noexcept nogil:
    """Every second line of a series is a series too."""
    cdef double low = min(one.frequency, other.frequency)
    cdef double high = max(one.frequency, other.frequency)
    if min(one.score, other.score) < FAULT_SCORE or fabs(one.score - other.score) > 1:
        return False
    return min(high - low, fabs(high - 2 * low)) < 1 + 0.002 * high


cdef double merit(Window* window, Series series, int fault) noexcept nogil:
    """What speaks for this fault, and no other, as the cause of a series. It is in votes."""
    cdef double speed = series.frequency / window.orders[fault]
    cdef double nearest = min(max(speed, window.low), window.high)
    cdef double slip = fabs(speed / nearest - 1)
    # An outer race fault stands still in the load zone, and needs no sidebands.
    cdef double modulation = 2 if fault == OUTER else sidebands(window, series, fault)
    cdef double votes = most_votes(window.support, speed * (1 - SLIP / 2), speed * (1 + SLIP / 2))
    return 4 * modulation + votes - 5 * (slip / SLIP) ** 2


cdef double sidebands(Window* window, Series series, int fault) noexcept nogil:
    """The mean score of the lines one modulation to each side of a fault's first harmonics."""
    cdef double speed = series.frequency / window.orders[fault], product = 1, line, spacing
    cdef int harmonic
    if window.shown and fault == INNER:
        speed = window.speed
    spacing = speed * (window.orders[CAGE] if fault == BALL else 1)
    for harmonic in range(1, 4):
        line = harmonic * series.frequency
        product *= 1 + side_line(window, series, line - spacing)
        product *= 1 + side_line(window, series, line + spacing)
    return log(product) / 6


cdef inline float side_line(Window* window, Series series, double line) noexcept nogil:
    """Its height, if it is a peak and not the skirt of one."""
    cdef Lines own = band_of(window, <Py_ssize_t>series.band)
    cdef Py_ssize_t k = peak_at(own, line, 1), merged = peak_at(window.highest, line, 1)
    # It may have been discounted. `highest` still has it, over about three times the noise.
    return max(own.ratios[k], window.highest.ratios[merged] / 3, <float>1)


cdef inline bint has_sidebands(Window* window, Series series, int fault) noexcept nogil:
    """Above the noise, and within about 15 dB of their lines."""
    return fault != OUTER and sidebands(window, series, fault) >= max(1.8, series.score - 3.5)


cdef bint is_doubtful(Window* window, Series* found, int lead) noexcept nogil:
    """Whether another fault, or something that is in step with the shaft, fits as well."""
    cdef Series series = found[lead]
    cdef double order = round(series.frequency / window.speed)
    cdef int fault
    for fault in range(CAGE):
        if fault != lead and is_same_series(found[fault], series):
            if merit(window, found[fault], fault) > merit(window, series, lead) - 2:
                return True
    # A series just out of reach, such as another bearing's, lends its first lines.
    cdef Series nearby = best_series(window, series.frequency - 1.5, series.frequency + 1.5)
    if nearby.score > series.score + 0.5 and fabs(nearby.frequency - series.frequency) > 0.2:
        found[lead] = nearby
        return True
    # Only a ball, whose two strikes per turn differ, has lines halfway between its own.
    cdef double half = series.frequency / 2
    cdef float between = min(side_line(window, series, half), side_line(window, series, 3 * half))
    if log(between) > series.score - 1:
        if not (lead == BALL and has_sidebands(window, series, lead)):
            found[lead] = best_series(window, half - 0.25, half + 0.25)
            return True
    # A ball passes the load zone with the cage. With no sign of that, all else must be right.
    if lead == BALL and not has_sidebands(window, series, lead):
        if series.score < 1.2 * FAULT_SCORE or is_far_from_stated(window, series, lead):
            return True
    # Weak lines that need the largest error of speed, and slip too, are likely a neighbour's.
    cdef double speed = series.frequency / window.orders[lead]
    if not window.shown and not window.support.low <= speed <= fastest(window.support):
        if series.score < 1.5 * FAULT_SCORE:
            return True
    # Vanes, blades and the jaws of a coupling strike a whole number of times per turn.
    return (
        window.shown
        and fabs(series.frequency - order * window.speed) < 0.15 + 0.001 * series.frequency
        and fabs(order / window.orders[lead] - 1) > 0.01
        and not has_sidebands(window, series, lead)
    )


cdef inline bint is_far_from_stated(Window* window, Series series, int fault) noexcept nogil:
    cdef double stated = speed_at(window.support, window.support.n // 2)
    return not window.shown and fabs(series.frequency / window.orders[fault] / stated - 1) > 0.07


cdef void settle_speed(Window* window, Series series, int fault) noexcept nogil:
    """A clear fault tells the speed, but for its slip."""
    cdef double speed = series.frequency / window.orders[fault]
    if fabs(window.speed / speed - 1) > SLIP or not window.shown:
        window.speed = min(max(speed, window.support.low), fastest(window.support))
    window.low = window.high = window.speed
    window.shown = True


cdef Series remove_mains(Window* window, Series* machine) noexcept nogil:
    """Take out the harmonics of the mains, if they show.

    Return them if they pass for an outer race fault. Sidebands tell them from the other faults.
    """
    cdef Series series, doubtful = Series(0, 0, 0, 0)
    cdef double mains, speed
    cdef int hertz, multiple, fault
    cdef bint spared
    for hertz in range(50, 61, 10):
        mains, spared = hertz * window.hertz, False
        if not shows_hum(window, mains):
            continue
        for multiple in range(1, 3):
            series = best_series(window, multiple * mains, multiple * mains)
            machine[0] = stronger(machine[0], series)
            for fault in range(CAGE):
                speed = series.frequency / window.orders[fault]
                if window.low * (1 - SLIP) < speed < window.high * (1 + SLIP):
                    spared |= has_sidebands(window, series, fault)
                    if fault == OUTER:
                        doubtful = stronger(doubtful, series)
        if spared:
            return Series(0, 0, 0, 0)
        remove_lines(window, mains, 0.5, MAINS_DRIFT)
    return doubtful


cdef bint shows_hum(Window* window, double mains) noexcept nogil:
    """By three of its first odd harmonics, or by twice the mains and a multiple of that."""
    cdef int odd = 0, even = 0, i
    for i in range(HARMONICS):
        odd += has_line(window, (2 * i + 1) * mains)
        even += has_line(window, (2 * i + 2) * mains)
    return odd >= 3 or (even >= 2 and has_line(window, 2 * mains))


cdef bint has_line(Window* window, double line) noexcept nogil:
    cdef Py_ssize_t band
    for band in range(window.n_bands):
        if height(band_of(window, band), line) > 15:
            if peak_at(band_of(window, band), line, 0.25 + MAINS_DRIFT / 2 * line):
                return True
    return False


cdef inline void remove_series(Window* window, double frequency) noexcept nogil:
    remove_lines(window, frequency, 1, 0.002)


cdef void remove_lines(Window* window, double frequency, double bins, double drift) noexcept nogil:
    """Cut each harmonic's peak down to the background, if it is this near."""
    cdef Py_ssize_t band, k
    cdef double line = frequency
    while 1 < frequency and line < window.highest.n:
        for band in range(window.n_bands):
            if height(band_of(window, band), line) > 4:
                k = peak_at(band_of(window, band), line, bins + drift * line)
                if k:
                    lower_peak(band_of(window, band), k, 1)
        line += frequency


cdef void remove_fault(Window* window, double frequency, int fault) noexcept nogil:
    """Cut down a fault's harmonics, their sidebands, and the lines of its modulation."""
    cdef double cage = frequency / window.orders[fault] * window.orders[CAGE], line = 0, margin = 1
    cdef int pair
    remove_series(window, frequency)
    while 1 < frequency and line < window.highest.n + frequency:
        flatten(window, line, margin)
        for pair in range(-SIDEBAND_PAIRS, SIDEBAND_PAIRS + 1):
            # Slip moves the sidebands.
            if fault == INNER or fault == OUTER:
                flatten(window, line + pair * window.speed, margin + abs(pair) * window.speed / 100)
            if fault == BALL or fault == OUTER:
                flatten(window, line + pair * cage, margin + abs(pair) * cage / 100)
        # The fit's error grows with the harmonic.
        line, margin = line + frequency, margin + 0.5 / HARMONICS


cdef inline void flatten(Window* window, double line, double margin) noexcept nogil:
    cdef Py_ssize_t band, k, first = max(0, <Py_ssize_t>(line - margin + 1))
    cdef Py_ssize_t stop = min(window.highest.n, <Py_ssize_t>(line + margin + 1))
    cdef float* ratios
    for band in range(window.n_bands):
        ratios = band_of(window, band).ratios
        for k in range(first, stop):
            ratios[k] = min(ratios[k], <float>1)


cdef Series strongest_series(Window* window) noexcept nogil:
    """Of those that one of the three highest lines is an early harmonic of."""
    cdef Series series, best = Series(0, 0, 0, 0)
    cdef Lines highest = window.highest
    cdef Py_ssize_t k, top
    cdef double line
    cdef int harmonic
    merge_bands(window)
    for _ in range(3):
        top = <Py_ssize_t>window.low
        for k in range(top, highest.n):
            top = k if highest.ratios[k] > highest.ratios[top] else top
        if top >= highest.n or highest.ratios[top] < 20:
            break
        for harmonic in range(3, 0, -1):
            line = <double>top / harmonic
            if line >= window.low / 2:
                series = best_series(window, line - 0.7 / harmonic, line + 0.7 / harmonic)
                series = with_first_harmonic(window, series, 0)
                # Every second line of a series may score a little higher than all of them.
                if series.score > 1.1 * best.score:
                    best = series
        lower_peak(highest, top, 1)
    return best
