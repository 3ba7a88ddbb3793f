"""An instance as a linear model, a CP model, CNF or WCNF, and the way back to a roster."""
