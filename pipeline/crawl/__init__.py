"""Which URLs a crawl or `map` requests, and in which order. Nothing here uses the network."""
