"""The default method. `specification` is its outline, and the other modules are its steps."""
