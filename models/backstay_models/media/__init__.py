"""The wire formats of the models that do not chat: embeddings, images, speech and transcription.

A request here is made once. `backstay_metering.media` prices it, and its caller retries it.
"""
