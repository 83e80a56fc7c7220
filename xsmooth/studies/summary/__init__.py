"""From scores to means, data frames, a ranking and notes."""
