"""The export of the fusion explorer as one offline HTML page."""
