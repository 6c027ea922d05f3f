"""What the demos share: their command line, data and pictures."""
