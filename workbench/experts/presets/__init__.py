"""Factory functions for the built-in experts. Each expert is one `Pipeline`."""
