"""One module per family of fusion rules."""
