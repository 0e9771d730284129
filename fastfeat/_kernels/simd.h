/* `real`, a native-width `vector` of them, and the operations that C has no operator for.
 *
 * Arithmetic uses the vector extension of GCC and Clang. Other compilers get one lane.
 * -DVECTOR_BYTES=N builds any width from the portable forms, to test it on any processor.
 */
#ifndef FASTFEAT_SIMD_H
#define FASTFEAT_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef FASTFEAT_FLOAT32
typedef float real;
typedef int32_t lane_int;
typedef uint32_t lane_word;
enum { MANTISSA_BITS = 23, EXPONENT_BIAS = 127 };
#define TYPED(name, suffix) name##_ps##suffix
#else
typedef double real;
typedef int64_t lane_int;
typedef uint64_t lane_word;
enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };
#define TYPED(name, suffix) name##_pd##suffix
#endif

#if defined(VECTOR_BYTES)
#elif !defined(__GNUC__)
#define VECTOR_BYTES 0
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) TYPED(_mm512_##name, )
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) TYPED(_mm256_##name, )
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(name) TYPED(_mm_##name, )
#else
#define VECTOR_BYTES 16
#endif

#if VECTOR_BYTES
typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_int indices __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_word words __attribute__((vector_size(VECTOR_BYTES)));
#define LANE(v, i) (v)[i]
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#define count_bits __builtin_popcountll
#define lowest_bit __builtin_ctzll
#else
typedef real vector;
typedef lane_int indices;
typedef lane_word words;
#define LANE(v, i) (v)
#define prefetch(address) ((void)0)
static inline int count_bits(uint64_t word) {
    int count = 0;
    for (; word; word &= word - 1) count++;
    return count;
}
static inline int lowest_bit(uint64_t word) { return count_bits(~word & (word - 1)); }
#endif

enum { LANES = sizeof(vector) / sizeof(real) };

#define RETURN_LANES(type, expression)                            \
    type result = {0};                                            \
    for (int i = 0; i < LANES; i++) LANE(result, i) = expression; \
    return result

static inline vector load(const real *from) { vector v; memcpy(&v, from, sizeof v); return v; }
static inline void store(real *to, vector v) { memcpy(to, &v, sizeof v); }
static inline vector splat(real value) { vector zero = {0}; return value - zero; }
static inline vector lane_numbers(void) { RETURN_LANES(vector, (real)i); }

static inline words as_words(vector v) { words w; memcpy(&w, &v, sizeof w); return w; }
static inline vector as_vector(words w) { vector v; memcpy(&v, &w, sizeof v); return v; }

/* A positive, normal number is its mantissa, from 1 to under 2, times 2 to its exponent. */
static inline vector mantissa_of(vector v) {
    return as_vector((as_words(v) & (((lane_word)1 << MANTISSA_BITS) - 1)) | as_words(splat(1)));
}
static inline vector exponent_of(vector v) {
    /* The last bits of this number count ones, which spares a conversion from integers. */
    vector whole = splat((real)((lane_word)1 << MANTISSA_BITS));
    return as_vector(as_words(v) >> MANTISSA_BITS | as_words(whole)) - whole - (real)EXPONENT_BIAS;
}

#ifdef X86
#if VECTOR_BYTES == 16
#include <emmintrin.h> /* Parsing the full header takes a quarter of a kernel's build. */
#else
#include <immintrin.h>
#endif
static inline vector vmin(vector a, vector b) { return X86(min)(a, b); }
static inline vector vmax(vector a, vector b) { return X86(max)(a, b); }
static inline vector vabs(vector a) { return X86(andnot)(splat(-0.0), a); }
static inline vector vsqrt(vector a) { return X86(sqrt)(a); }
#else
static inline vector vmin(vector a, vector b) {
    RETURN_LANES(vector, LANE(a, i) < LANE(b, i) ? LANE(a, i) : LANE(b, i));
}
static inline vector vmax(vector a, vector b) {
    RETURN_LANES(vector, LANE(a, i) > LANE(b, i) ? LANE(a, i) : LANE(b, i));
}
static inline vector vabs(vector a) { RETURN_LANES(vector, (real)fabs(LANE(a, i))); }
static inline vector vsqrt(vector a) { RETURN_LANES(vector, (real)sqrt(LANE(a, i))); }
#endif

/* Within a unit in the last place, for numbers far from zero and from infinity. */
static inline vector reciprocal(vector a) {
#if defined(X86) && VECTOR_BYTES == 64
    /* Two of Newton's steps take a third of the time of a division at this width. */
    vector inverse = X86(rcp14)(a);
    for (int step = 0; step < 2; step++) inverse += inverse * (1 - a * inverse);
    return inverse;
#else
    return splat(1) / a;
#endif
}

/* A comparison gives a mask, and `bits` packs it with lane 0 lowest. NaN compares false. */
#if defined(X86) && VECTOR_BYTES == 64
typedef unsigned mask;
static inline mask greater(vector a, vector b) {
    return TYPED(_mm512_cmp, _mask)(a, b, _CMP_GT_OQ);
}
static inline mask equal(vector a, vector b) { return TYPED(_mm512_cmp, _mask)(a, b, _CMP_EQ_OQ); }
static inline uint64_t bits(mask m) { return m; }
static inline vector where(mask m, vector a, vector b) { return X86(mask_blend)(m, b, a); }
#else
typedef indices mask;
static inline mask greater(vector a, vector b) { return (mask)(a > b); }
static inline mask equal(vector a, vector b) { return (mask)(a == b); }
static inline uint64_t bits(mask m) {
#ifdef X86
    return (unsigned)X86(movemask)((vector)m);
#else
    uint64_t packed = 0;
    for (int i = 0; i < LANES; i++) packed |= (uint64_t)(LANE(m, i) & 1) << i;
    return packed;
#endif
}
static inline vector where(mask m, vector a, vector b) {
#if VECTOR_BYTES
    return as_vector((as_words(a) & (words)m) | (as_words(b) & ~(words)m));
#else
    return m ? a : b;
#endif
}
#endif

/* Bit i says whether a[i] > b[i], for 64 of each. */
#if defined(X86) && VECTOR_BYTES == 32 && !defined(FASTFEAT_FLOAT32)
/* Masks are narrowed to a byte a lane, as moving each out of its vector would take longer. */
static inline __m256i greater_8(const real *a, const real *b) {
    return _mm256_packs_epi32(
        (__m256i)greater(load(a), load(b)), (__m256i)greater(load(a + 4), load(b + 4)));
}
static inline __m256i greater_16(const real *a, const real *b) {
    return _mm256_packs_epi32(greater_8(a, b), greater_8(a + 8, b + 8));
}
static inline uint64_t greater_32(const real *a, const real *b) {
    /* Packing keeps to a vector's halves, so each half has every other pair of lanes. */
    __m256i pairs = _mm256_packs_epi16(greater_16(a, b), greater_16(a + 16, b + 16));
    __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
    pairs = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(pairs, 0xD8), order);
    return (uint32_t)_mm256_movemask_epi8(pairs);
}
static inline uint64_t greater_64(const real *a, const real *b) {
    return greater_32(a, b) | greater_32(a + 32, b + 32) << 32;
}
#else
static inline uint64_t greater_64(const real *a, const real *b) {
    uint64_t word = 0;
    for (int i = 0; i < 64; i += LANES) word |= bits(greater(load(a + i), load(b + i))) << i;
    return word;
}
#endif

/* Lane i of the result is lane `index` of a followed by b. */
#if VECTOR_BYTES && !defined(__clang__)
#define RETURN_SHUFFLE(a, b, index)                     \
    indices order = {0};                                \
    for (int i = 0; i < LANES; i++) order[i] = (index); \
    return __builtin_shuffle(a, b, order)
#else
#define RETURN_SHUFFLE(a, b, index) \
    RETURN_LANES(vector, (index) < LANES ? LANE(a, (index) % LANES) : LANE(b, (index) % LANES))
#endif

static inline vector backwards(vector a) { RETURN_SHUFFLE(a, a, LANES - 1 - i); }

/* The last lane of a, then b without its own last. */
static inline vector delayed(vector a, vector b) { RETURN_SHUFFLE(a, b, LANES - 1 + i); }

/* `pick` shuffles by lane numbers that are known only at run time. `to_pick` prepares them. */
#if defined(X86) && VECTOR_BYTES == 32
/* AVX2 picks 32 bits at a time. */
static inline vector pick(vector v, indices lanes) {
    return (vector)_mm256_permutevar8x32_ps((__m256)v, (__m256i)lanes);
}
static inline indices to_pick(const int *lanes) {
    RETURN_LANES(indices, LANES == 8 ? lanes[i] : (lane_int)(lanes[i] * 0x200000002 + 0x100000000));
}
#else
static inline vector pick(vector v, indices lanes) {
#if defined(X86) && VECTOR_BYTES == 64
    return X86(permutexvar)((__m512i)lanes, v);
#else
    RETURN_LANES(vector, LANE(v, LANE(lanes, i)));
#endif
}
static inline indices to_pick(const int *lanes) { RETURN_LANES(indices, lanes[i]); }
#endif

/* The first, or the second, of each pair of lanes, from a and b in turn. Taking both of the two
 * results gives a and b back. No lane moves far, so this is the cheapest way to part complex
 * numbers where their order does not matter. */
static inline vector pair_firsts(vector a, vector b) {
    RETURN_SHUFFLE(a, b, i % 2 ? LANES + i - 1 : i);
}
static inline vector pair_seconds(vector a, vector b) {
    RETURN_SHUFFLE(a, b, i % 2 ? LANES + i : i + 1);
}

#if defined(X86) && VECTOR_BYTES == 32
/* AVX2 moves lanes between a vector's halves slowly, and whole halves fast. GCC picks the first. */
#define LOWS(a, b) X86(permute2f128)(a, b, 0x20)
#define HIGHS(a, b) X86(permute2f128)(a, b, 0x31)
enum { EVEN_LANES = LANES == 4 ? 0x0 : 0x88, ODD_LANES = LANES == 4 ? 0xF : 0xDD };
static inline vector evens(vector a, vector b) {
    return X86(shuffle)(LOWS(a, b), HIGHS(a, b), EVEN_LANES);
}
static inline vector odds(vector a, vector b) {
    return X86(shuffle)(LOWS(a, b), HIGHS(a, b), ODD_LANES);
}
static inline vector zip_low(vector a, vector b) {
    return LOWS(X86(unpacklo)(a, b), X86(unpackhi)(a, b));
}
static inline vector zip_high(vector a, vector b) {
    return HIGHS(X86(unpacklo)(a, b), X86(unpackhi)(a, b));
}
#else
static inline vector evens(vector a, vector b) { RETURN_SHUFFLE(a, b, 2 * i); }
static inline vector odds(vector a, vector b) { RETURN_SHUFFLE(a, b, 2 * i + 1); }
static inline vector zip_low(vector a, vector b) { RETURN_SHUFFLE(a, b, i / 2 + i % 2 * LANES); }
static inline vector zip_high(vector a, vector b) {
    RETURN_SHUFFLE(a, b, (i + LANES) / 2 + (i + LANES) % 2 * LANES);
}
#endif

#endif
