import numpy as np
import pytest

_FILE_COLUMNS = {
    "face.txt": ["claimed", "person", "probe", "face"],
    "voice.txt": ["claimed", "person", "probe", "voice"],
    "distances.txt": ["claimed", "probe", "distance"],
    "key.txt": ["claimed", "probe", "genuine"],
    "no_ids.txt": ["sign", "distance"],
}


@pytest.fixture
def written_scores(make_scores, tmp_path, monkeypatch):
    """Simulated scores, also written in several formats to a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    scores = make_scores()
    table = scores.table.assign(distance=-scores["face"], sign=2 * scores.genuine - 1)
    for file_name, columns in _FILE_COLUMNS.items():
        table[columns].to_csv(file_name, sep=" ", header=False, index=False)
    np.savetxt("genuine.txt", scores["face"][scores.genuine])
    np.savetxt("impostor.txt", [*scores["face"][~scores.genuine], 99])  # 99 is a sentinel
    return scores
