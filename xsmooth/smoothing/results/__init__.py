"""What `smooth` returns, and how that is put in words, tables and pictures."""
