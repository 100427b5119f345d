"""One module per layout. ``read_corpus(path)`` returns a `Corpus`, or None for other layouts."""
