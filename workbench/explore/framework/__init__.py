"""The layout, canvas and widgets that all explorers share."""
