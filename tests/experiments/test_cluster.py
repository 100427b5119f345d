import os
import signal
import sys

import joblib
import pandas as pd
import pytest

import workbench as wb
from workbench.cache import disk

distributed = pytest.importorskip("distributed")

SNRS_DB = range(20, 0, -2)
JOB_COUNT = 2 * (len(SNRS_DB) + 1)  # the expert and q, at each SNR and clean


@pytest.mark.slow
def test_run_on_cluster_matches_serial_result_after_worker_failure(voices, monkeypatch):
    experts = {"speech": wb.experts.speech_gmm(n_mixtures=4)}
    with joblib.parallel_config(backend="sequential"):
        expected = wb.run(voices, experts, snr_db=SNRS_DB, use_cache=False)
    original_store = disk.store_entry
    stored_keys = []

    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        killed_pid, surviving_pid = client.run(os.getpid).values()

        def store_and_kill_worker(key, entry):
            original_store(key, entry)
            stored_keys.append(key)
            if len(stored_keys) == 3:
                os.kill(killed_pid, getattr(signal, "SIGKILL", signal.SIGTERM))

        monkeypatch.setattr(disk, "store_entry", store_and_kill_worker)
        with joblib.parallel_config(backend="dask"):
            actual = wb.run(voices, experts, snr_db=SNRS_DB)
        states = client.run(lambda: (os.getpid(), "workbench.experts.pipeline" in sys.modules))

    has_run_job_by_pid = dict(states.values())
    assert len(stored_keys) == JOB_COUNT
    assert killed_pid not in has_run_job_by_pid
    assert has_run_job_by_pid[surviving_pid]
    pd.testing.assert_frame_equal(actual.table, expected.table, check_exact=True)
