"""Generate pair lists: balanced genuine and impostor trials between labelled recordings."""
