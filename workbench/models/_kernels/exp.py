"""Approximate exp and log, and reductions that use them, for loops that must vectorise.

The C library's exp and log do not vectorise.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32

from workbench.utils.jit import njit

LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453


def _define_float32_from_bits(typing_context: Any, bits: Any) -> Any:
    """Define an intrinsic that reinterprets the int32 `bits` as a float32."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(bits), generate_code


_float32_from_bits: Any = intrinsic(_define_float32_from_bits)


@njit(nogil=True, fastmath=True, inline="always")
def approximate_exp(x: Any) -> Any:
    """Return e^x for a float32 x <= 0, with a relative error of about 1e-6.

    `x` is clamped at -60, so that products of results do not become slow denormal numbers.
    """
    exponent = max(x, float32(-60)) * float32(LOG2_E)
    integer_exponent = np.floor(exponent + float32(0.5))
    r = (exponent - integer_exponent) * float32(_LN_2)
    # The Taylor series of e^r, by Horner's method.
    series = float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720))
    series = float32(1 / 2) + r * (float32(1 / 6) + r * series)
    series = float32(1) + r * (float32(1) + r * series)
    exponent_bits = np.int32((integer_exponent + float32(127)) * float32(1 << 23))
    return series * _float32_from_bits(exponent_bits)


@njit(nogil=True, fastmath=True, inline="always")
def approximate_exp2_bits(x: Any) -> Any:
    """Return the upper 32 bits of the float64 2^x for a float32 x <= 0, with an error of 4e-6.

    `x` is clamped at -1000.
    """
    exponent = max(x, float32(-1000))
    fraction = exponent - np.floor(exponent)
    series = float32(0.065588115) + fraction * float32(0.013555747)
    series = float32(0.30696788) + fraction * series
    correction = (fraction * fraction - fraction) * series  # 2^fraction - 1 - fraction
    return np.int32(np.int32((exponent + correction) * float32(1 << 20)) + (1023 << 20))


@njit(nogil=True, fastmath=True, inline="always", error_model="numpy")
def approximate_log_from_bits(bits: Any) -> Any:
    """Return the logarithm, with an error of 2e-7, of the positive float64 with int64 `bits`."""
    mantissa = _float32_from_bits(np.int32((bits >> 29) & 0x7FFFFF | 0x3F800000))
    # The series of log(mantissa / √2) = 2 artanh(z), by Horner's method.
    z = (mantissa - float32(2**0.5)) / (mantissa + float32(2**0.5))
    series = float32(2 / 3) + z * z * (float32(2 / 5) + z * z * float32(2 / 7))
    series = z * (float32(2) + z * z * series)
    return (np.int32(bits >> 52) - 1022.5) * _LN_2 + series


@njit(nogil=True, fastmath=True)
def _sum_shifted_exponentials(values: np.ndarray, maxima: np.ndarray, sums: np.ndarray) -> None:
    """Fill (groups, frames) `maxima` and `sums` with max(values) and Σ exp(values - maxima)."""
    group_count, term_count, frame_count = values.shape
    for group in range(group_count):
        for t in range(frame_count):
            maxima[group, t] = values[group, 0, t]
            sums[group, t] = 0
        for k in range(1, term_count):
            for t in range(frame_count):
                maxima[group, t] = max(maxima[group, t], values[group, k, t])
        for k in range(term_count):
            for t in range(frame_count):
                sums[group, t] += approximate_exp(values[group, k, t] - maxima[group, t])


def log_sum_exp(values: np.ndarray, out: np.ndarray) -> None:
    """Reduce float32 (groups, terms, frames) `values` over terms, into the first rows of `out`."""
    result = out[: len(values)]
    sums = np.empty_like(result)
    _sum_shifted_exponentials(values, result, sums)
    result += np.log(sums, out=sums)


@njit(nogil=True, fastmath=True, error_model="numpy")
def apply_softmax(values: np.ndarray, inverse_temperature: float) -> None:
    """Replace float32 (terms, frames) `values` with softmax(`inverse_temperature` * `values`)."""
    term_count, frame_count = values.shape
    maxima = values[0].copy()
    sums = np.zeros(frame_count, float32)
    scale = float32(inverse_temperature)
    for k in range(1, term_count):
        for t in range(frame_count):
            maxima[t] = max(maxima[t], values[k, t])
    for k in range(term_count):
        for t in range(frame_count):
            values[k, t] = approximate_exp((values[k, t] - maxima[t]) * scale)
            sums[t] += values[k, t]
    for k in range(term_count):
        for t in range(frame_count):
            values[k, t] /= sums[t]
