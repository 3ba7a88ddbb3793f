"""Algorithm selection: scenarios, selectors and their evaluation. Knows no nurses."""
