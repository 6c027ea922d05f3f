"""The engine. Read ops, value and graph, in that order; the other files can wait."""
