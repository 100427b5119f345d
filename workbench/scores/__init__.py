"""The table of trials, its evaluation and its file formats."""
