"""Each module here has a list named ROWS, which table.py finds by itself."""
