"""Pictures of a graph of Values."""
