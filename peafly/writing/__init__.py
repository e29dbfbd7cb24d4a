"""Changing an index: batches, what they replace, merges and new generations."""
