"""`backstay import`: reads one chat at a time from a file, and sends them to the API in batches."""
