"""The command line, the report and the result files."""
