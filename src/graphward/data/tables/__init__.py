"""Users' tables: CSV, TSV and Parquet, and whatever else is read as rows and columns."""
