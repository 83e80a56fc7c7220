"""Rows that share their noise, found on the host: copies, and the clusters that subjects leave."""
