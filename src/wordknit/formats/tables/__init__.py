"""The one table reader, for delimited text, workbooks, Parquet and JSON Lines."""
