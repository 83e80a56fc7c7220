"""What a scenario's data are drawn from: a design, a true function, and noise or a response."""
