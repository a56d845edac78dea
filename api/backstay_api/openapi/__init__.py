"""The API's description of itself. Nothing imports this until someone asks for it."""
