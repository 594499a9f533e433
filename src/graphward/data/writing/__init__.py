"""Write a user's data again, less some records, in the format that it came in."""
