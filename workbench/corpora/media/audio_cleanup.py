"""Remove inaudible components (DC offset, rumble and dither), so that they affect no score."""

import numpy as np

from workbench.corpora.conditions.noise import apply_band_pass

_BLOCK_DURATION_S = 0.02
_MIN_SILENCE_BLOCKS = 3
_DITHER_LEVEL_DB = -89.5  # relative to full scale: about one quantisation step at 16 bits
_MIN_SILENCE_DEPTH_DB = 40  # below the loud blocks
_MIN_BACKGROUND_GAP_DB = 20  # between silence and the recording's background noise
_MIN_OFFSET_FRACTION = 0.02  # of the background's power
_MIN_RUMBLE_FRACTION = 0.01  # of the whole recording's power
_MIN_AUDIBLE_HZ = 20


def _find_runs(mask: np.ndarray) -> np.ndarray:
    """Return the start and stop index of each run of True, with shape (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _find_runs_below(levels_db: np.ndarray, threshold_db: float) -> np.ndarray:
    """Return the runs of at least `_MIN_SILENCE_BLOCKS` blocks below `threshold_db`."""
    runs = _find_runs(levels_db < threshold_db)
    return runs[runs[:, 1] - runs[:, 0] >= _MIN_SILENCE_BLOCKS]


def _mask_outside_runs(runs: np.ndarray, length: int) -> np.ndarray:
    """Return a mask of `length` elements that is False inside `runs`."""
    mask = np.ones(length, bool)
    for start, stop in runs:
        mask[start:stop] = False
    return mask


def _find_silent_runs(levels_db: np.ndarray) -> np.ndarray:
    """Return the runs of blocks that are digital silence, dither, or far below all other blocks."""
    loud_level_db = np.sort(levels_db)[-min(15, 1 + len(levels_db) // 20)]
    max_threshold_db = loud_level_db - _MIN_SILENCE_DEPTH_DB
    min_threshold_db = max(_DITHER_LEVEL_DB, levels_db.min())
    for threshold_db in np.arange(max_threshold_db, min_threshold_db, -3):
        runs = _find_runs_below(levels_db, threshold_db)
        if len(runs):
            background_db = np.quantile(levels_db[_mask_outside_runs(runs, len(levels_db))], 0.05)
            if background_db > threshold_db + _MIN_BACKGROUND_GAP_DB:
                return runs
    return _find_runs_below(levels_db, min(_DITHER_LEVEL_DB, max_threshold_db))


def _count_silent_samples(silent_block: np.ndarray, adjacent_samples: np.ndarray) -> int:
    """Count the leading `adjacent_samples` that stay near the value range of `silent_block`."""
    margin = np.ptp(silent_block) / 2
    is_below = adjacent_samples < silent_block.min() - margin
    is_above = adjacent_samples > silent_block.max() + margin
    return int(np.append(is_below | is_above, True).argmax())


def _mask_non_silent_samples(
    signal: np.ndarray, blocks: np.ndarray, silent_runs: np.ndarray
) -> np.ndarray:
    """Return a mask that is False in `silent_runs`, refined from block to sample resolution."""
    block_size = blocks.shape[1]
    mask = np.ones(len(signal), bool)
    for start_block, stop_block in silent_runs:
        start = start_block * block_size
        stop = stop_block * block_size
        preceding_samples = signal[max(start - block_size, 0) : start]
        following_samples = signal[stop : stop + block_size]
        start -= _count_silent_samples(blocks[start_block], preceding_samples[::-1])
        stop += _count_silent_samples(blocks[stop_block - 1], following_samples)
        mask[start:stop] = False
    return mask


def _select_quiet_pairs(variances: np.ndarray, is_active_block: np.ndarray) -> np.ndarray:
    """Return the first block index of the quietest pairs of adjacent non-silent blocks."""
    pair_indices = np.flatnonzero(is_active_block[1:] & is_active_block[:-1])
    order = np.argsort(variances[pair_indices] + variances[pair_indices + 1])
    return pair_indices[order[: 10 + len(pair_indices) // 3]]


def _remove_rumble(signal: np.ndarray, rate_hz: int) -> np.ndarray:
    """High-pass filter at `_MIN_AUDIBLE_HZ`."""
    padding = rate_hz // 4
    padded = np.pad(signal - signal.mean(), padding, "reflect")
    filtered = apply_band_pass(padded, rate_hz=rate_hz, band_hz=(_MIN_AUDIBLE_HZ, rate_hz))
    return filtered[padding:-padding]


def clean_signal(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Remove DC offset and rumble below 20 Hz from (samples,) audio, and zero dithered silence.

    A signal with none of these is returned unchanged.
    """
    block_size = round(_BLOCK_DURATION_S * rate_hz)
    if rate_hz < 10 * _MIN_AUDIBLE_HZ or len(signal) < 2 * block_size:
        return signal
    blocks = signal[: len(signal) // block_size * block_size].reshape(-1, block_size)
    variances = blocks.var(axis=1)
    silent_runs = _find_silent_runs(10 * np.log10(variances + 1e-20))
    is_active_block = _mask_outside_runs(silent_runs, len(blocks))
    is_active_sample = _mask_non_silent_samples(signal, blocks, silent_runs)

    # The baseline is best estimated in quiet blocks, which are paired for a 40 ms window.
    quiet_indices = _select_quiet_pairs(variances, is_active_block)
    if not len(quiet_indices):
        return signal * is_active_sample
    window = np.hanning(2 * block_size) / np.hanning(2 * block_size).sum()
    baselines = np.hstack([blocks[quiet_indices], blocks[quiet_indices + 1]]) @ window

    if baselines.var() > _MIN_RUMBLE_FRACTION * variances[is_active_block].mean():
        filtered = np.zeros_like(signal)
        for start, stop in _find_runs(is_active_sample):
            filtered[start:stop] = _remove_rumble(signal[start:stop], rate_hz)
        return filtered
    background_power = variances[quiet_indices].mean()
    if baselines.mean() ** 2 > _MIN_OFFSET_FRACTION * background_power + baselines.var():
        signal = signal - np.float32(baselines.mean())
    return signal if is_active_sample.all() else signal * is_active_sample
