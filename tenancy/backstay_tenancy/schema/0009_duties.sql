-- What a tenant owes its users and its auditors: a log of who changed what, erasure, retention,
-- and the indexes with which reports and exports read the ledger.

-- Append-only, like the ledger. It holds names and ids, never a secret or what a user wrote.
CREATE TABLE audit_log (
    tenant_id   text NOT NULL REFERENCES tenants,
    id          text NOT NULL,
    action      text NOT NULL,
    actor       text NOT NULL CHECK (actor IN ('key', 'user', 'operator', 'stripe')),
    key_id      text,  -- no foreign key, since a record outlives its key
    user_id     text,
    path        text,
    resource_id text,
    fields      text[] NOT NULL,
    terms       json NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX ON audit_log (tenant_id, created_at, id);
CREATE INDEX ON audit_log (tenant_id, action, created_at, id);
CREATE INDEX ON audit_log (tenant_id, key_id, created_at, id);
CREATE INDEX ON audit_log (tenant_id, user_id, created_at, id);
CREATE INDEX ON audit_log (tenant_id, resource_id, created_at, id);
CALL protect('audit_log', 'user_id');

-- Each step of an erasure first locks this row, and acts only while it is not `finished`.
CREATE TABLE erasures (
    tenant_id text NOT NULL,
    user_id   text NOT NULL,
    times     integer NOT NULL DEFAULT 1,  -- a token works while this is what it was at its making
    finished  boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant_id, user_id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users
);
CALL protect('erasures', 'user_id');

CREATE FUNCTION times_erased(tenant text, subject text) RETURNS integer
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
BEGIN
    RETURN coalesce((SELECT times FROM erasures WHERE tenant_id = tenant AND user_id = subject), 0);
END $$;

CREATE INDEX ON tool_runs (tenant_id, created_at) WHERE session_id IS NULL;
CREATE INDEX ON entries (tenant_id, created_at);

CREATE INDEX ON tenants (tenant_id) WHERE retention_days IS NOT NULL;

CREATE FUNCTION tenants_with_retention() RETURNS TABLE (tenant_id text, retention_days integer)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT tenant_id, retention_days FROM tenants WHERE retention_days IS NOT NULL
$$;
