"""The Fruit Fly Algorithm: texts to binary hashes, and the search for the nearest."""
