"""The store, the runner, and the steps of a study."""
