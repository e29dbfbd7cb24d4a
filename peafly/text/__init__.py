"""Text to words: where they end, which of them count as the same, and their stems."""
