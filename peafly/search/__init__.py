"""Answering queries from a view of the index."""
