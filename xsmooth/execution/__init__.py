"""How work runs on a backend: compiling, blocks and padding."""
