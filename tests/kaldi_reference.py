"""Kaldi's filterbank features, from an independent implementation."""

import kaldi_native_fbank
import numpy as np


def compute_reference_fbank(signal, *, rate_hz, n_filters=80, window="povey"):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.samp_freq = rate_hz
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = n_filters
    extractor = kaldi_native_fbank.OnlineFbank(options)
    extractor.accept_waveform(rate_hz, (signal * 2**15).tolist())
    extractor.input_finished()
    return np.array([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])
