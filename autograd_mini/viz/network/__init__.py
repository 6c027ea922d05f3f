"""Pictures of a model's units and weights."""
