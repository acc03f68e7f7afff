"""What a table's rows and columns are, when nobody has said. `finding` has the way in."""
