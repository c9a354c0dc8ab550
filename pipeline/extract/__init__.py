"""Convert response bytes to text or a typed error, without browser or network access."""
