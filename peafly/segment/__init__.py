"""A segment: the immutable arrays for one batch of documents."""
