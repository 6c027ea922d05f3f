"""A run of training, recorded and played back."""
