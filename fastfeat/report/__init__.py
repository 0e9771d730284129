"""Figures and HTML pages. matplotlib is imported on first use."""
