"""The public verbs, methods and results: they validate, then call the layers below."""
