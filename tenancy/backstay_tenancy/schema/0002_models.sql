-- A provider is an address and its credentials. A model is a tenant's alias for one of a
-- provider's models, with what it costs.

CREATE TABLE providers (
    tenant_id       text NOT NULL REFERENCES tenants,
    name            text NOT NULL,
    protocol        text NOT NULL,
    base_url        text NOT NULL,
    sealed_api_key  bytea,  -- both are bound to the tenant, the name and the URL
    sealed_headers  bytea,
    timeout_seconds double precision NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, name)
);
CALL protect('providers');

CREATE TABLE models (
    tenant_id         text NOT NULL,
    alias             text NOT NULL,
    provider          text NOT NULL,
    model             text NOT NULL,
    display_name      text,
    context_window    integer NOT NULL,
    max_output_tokens integer NOT NULL,
    price             json NOT NULL,
    markup_percent    double precision NOT NULL,
    parameters        json NOT NULL,
    capabilities      json NOT NULL,
    fallbacks         text[] NOT NULL,
    max_concurrency   integer,
    created_at        timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, alias),
    CONSTRAINT models_provider FOREIGN KEY (tenant_id, provider) REFERENCES providers
);
CALL protect('models');

-- A provider has a row only while its last calls have failed.
CREATE TABLE provider_health (
    tenant_id text NOT NULL,
    provider  text NOT NULL,
    failures  integer NOT NULL,
    failed_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, provider),
    FOREIGN KEY (tenant_id, provider) REFERENCES providers ON DELETE CASCADE
);
CALL protect('provider_health');
