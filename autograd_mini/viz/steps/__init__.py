"""A computation told one step at a time."""
