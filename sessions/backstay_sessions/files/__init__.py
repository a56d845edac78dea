"""Users' files: rows in the database, and bytes on disk or S3 that move by signed URL."""
