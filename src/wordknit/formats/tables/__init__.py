"""The one table reader, for delimited text, workbooks, JSON, Parquet and data frames."""
