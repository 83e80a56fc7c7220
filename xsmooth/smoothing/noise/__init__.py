"""The noise around a curve: its variance, its correlation, its subjects and its family."""
