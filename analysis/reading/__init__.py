"""How `analysis.tables` turns a file into cells, and cells into typed columns."""
