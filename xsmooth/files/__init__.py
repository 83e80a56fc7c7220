"""Reading users' tables and study files."""
