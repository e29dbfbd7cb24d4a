"""What a query says: its syntax and its words. Nothing here reads an index."""
