"""User-supplied tables: parsing, column roles and id matching."""
