"""The script that wrote deployed-2.npz with release 0.2.0 (b935892). Never run it again."""

from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb

rng = np.random.default_rng(0)
genuine = np.arange(400) % 4 == 0
dev_table = pd.DataFrame({"genuine": genuine, "face": rng.normal(2.0 * genuine)})
dev_table["voice"] = 9 - rng.normal(2.0 * genuine)
dev_table.loc[:3, "voice"] = -1
dev_scores = wb.read_scores(dev_table, distance="voice", missing={"voice": -1})
rule = wb.fusion.deploy(dev_scores, fa=0.05)
new_scores = {"face": np.array([0.0, 2.5, 1.0]), "voice": np.array([9.0, 6.5, -1.0])}
fused_scores = rule.apply(pd.DataFrame(new_scores))["fused"]
contents = {"rule": rule, "new": new_scores, "fused": fused_scores}
wb.save(contents, Path(__file__).with_name("deployed-2.npz"))
