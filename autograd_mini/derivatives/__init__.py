"""Derivatives as graphs, and the functions that turn a function into its derivative."""
