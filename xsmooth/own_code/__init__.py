"""Users' functions as estimators, in Python or R."""
