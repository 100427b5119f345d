"""Recording in the browser, and the live login."""
