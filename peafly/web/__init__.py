"""Sites to documents. Knows nothing of the store: `crawler.crawl` takes what is remembered, yields events."""
