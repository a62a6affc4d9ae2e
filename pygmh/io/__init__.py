"""Files and plans become checked data, and results become files. No statistics."""
