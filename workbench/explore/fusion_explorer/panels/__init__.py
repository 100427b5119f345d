"""The linked plots of the fusion explorer. Each creates its axes once and then updates data."""
