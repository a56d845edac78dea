"""OpenAI's routes for embeddings, images, speech and transcription, as calls that store nothing."""
