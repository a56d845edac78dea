-- A webhook is an endpoint of the tenant's app. A delivery is one event on its way to one webhook.
-- It is stored, with the errand that sends it, by the transaction in which the event happened.

CREATE TABLE webhooks (
    tenant_id     text NOT NULL REFERENCES tenants,
    id            text NOT NULL,
    url           text NOT NULL,
    events        text[],       -- NULL is every type, with those yet to come
    sealed_secret bytea NOT NULL,
    resting_until timestamptz,  -- it left a request unanswered, and is left alone until then
    created_at    timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id)
);
CALL protect('webhooks');

CREATE TABLE deliveries (
    tenant_id       text NOT NULL,
    user_id         text NOT NULL,
    session_id      text,
    webhook_id      text NOT NULL,
    id              text NOT NULL,
    event_id        text NOT NULL,
    type            text NOT NULL,
    event           json NOT NULL,  -- the body, as it is sent each time
    status          text NOT NULL DEFAULT 'pending'
                    CHECK (status IN ('pending', 'succeeded', 'failed')),
    epoch           integer NOT NULL DEFAULT 0,  -- of the one errand that may still act on it
    attempts        integer NOT NULL DEFAULT 0,
    response_status integer,
    error           text,
    queued_at       timestamptz NOT NULL DEFAULT clock(),  -- a resend starts the retries afresh
    last_attempt_at timestamptz,
    next_attempt_at timestamptz DEFAULT clock(),
    created_at      timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, webhook_id) REFERENCES webhooks ON DELETE CASCADE,
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CREATE INDEX ON deliveries (tenant_id, webhook_id, created_at, id);
CREATE INDEX ON deliveries (webhook_id, status, created_at, id) WHERE status <> 'succeeded';
CREATE INDEX ON deliveries (webhook_id, type, created_at, id) WHERE type <> 'turn.completed';
CREATE INDEX ON deliveries (tenant_id, user_id, created_at);
CREATE INDEX ON deliveries (session_id, created_at);
CREATE INDEX ON deliveries (created_at);
CALL protect('deliveries', 'user_id');
-- What one user spends can be news about their payer, which they may write but never read.
ALTER POLICY owner ON deliveries WITH CHECK (true);

CREATE FUNCTION tenants_with_old_deliveries(age interval) RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM deliveries WHERE created_at < clock() - age
$$;
