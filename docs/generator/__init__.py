"""The pages of docs/reference, for generate_reference.py."""
