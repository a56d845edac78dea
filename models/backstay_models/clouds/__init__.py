"""Bedrock and Vertex AI, called with a tenant's own cloud account.

`accounts` has what a tenant gives and what is stored. `aws` signs a request, and `google` gets a
token for one. Each vendor's library is handed the tenant's secret and only signs with it, so none
of them looks for credentials in the environment, or makes a request of its own.
"""
