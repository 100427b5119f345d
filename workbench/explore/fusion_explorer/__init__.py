"""The fusion explorer."""
