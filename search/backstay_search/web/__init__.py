"""The outside services that search the web, and a tenant's choice among them."""
