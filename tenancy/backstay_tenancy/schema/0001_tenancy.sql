-- The mental model
--
--   A tenant is a wrapper app. Its users own sessions and credit.
--   A transaction first calls enter(). From then on it sees one tenant's rows and, when it acts
--   for a user, only that user's. The application's role has no other way to a table.
--   What must look across tenants is a narrow SECURITY DEFINER function that returns ids.
--
-- Conventions
--
--   What people and models wrote is `json`, which keeps its text as given, U+0000 included.
--   SQL never looks inside such a column. Enumerations are text with a CHECK, because other types
--   make the driver send statements that pin an RDS Proxy connection.

-- The only clock. Tests move time by replacing this function.
CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT statement_timestamp()';

-- Inside a function, set_config does not pin a proxy connection.
CREATE FUNCTION enter(tenant text, acting_user text) RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('backstay.tenant', tenant, true),
            set_config('backstay.user', coalesce(acting_user, ''), true);
    RETURN clock();
END $$;

-- For the rest of the transaction. A plan kept for any user or filter is wrong for the heavy user
-- and the rare filter, and cannot use a partial index.
CREATE FUNCTION plan_by_values() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN set_config('plan_cache_mode', 'force_custom_plan', true);
END $$;

-- An error, so that a forgotten enter() never reads as "no rows".
CREATE FUNCTION current_tenant() RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    tenant text := current_setting('backstay.tenant', true);
BEGIN
    IF coalesce(tenant, '') = '' THEN
        RAISE 'this transaction has not entered a tenant' USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN tenant;
END $$;

-- NULL when the transaction acts for the whole tenant.
CREATE FUNCTION acting_user() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT nullif(current_setting('backstay.user', true), '')
$$;

-- The payer whose credit this transaction has opened, which a member of a team may then spend.
CREATE FUNCTION opened_payer() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT nullif(current_setting('backstay.payer', true), '')
$$;

-- Confines a table to the entered tenant and, given the column that names a row's owner, to the
-- acting user, or to what `also` admits. Forced row security binds the schema's owner too, hence
-- the open policy for it.
CREATE PROCEDURE protect(target regclass, owner_column text DEFAULT NULL, also text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', target);
    EXECUTE format('CREATE POLICY schema_owner ON %s TO CURRENT_USER USING (true)', target);
    -- Tenants share kept plans, so each must be made as if for the largest: to a new tenant, any
    -- index that starts with tenant_id is as good as the key. Hence the subquery, which hides the
    -- tenant from the planner, and the claim that there is only one.
    EXECUTE format(
        'CREATE POLICY tenant ON %s USING (tenant_id = (SELECT current_tenant()))', target);
    EXECUTE format('ALTER TABLE %s ALTER tenant_id SET (n_distinct = 1)', target);
    IF owner_column IS NOT NULL THEN
        -- The planner takes `acting_user() IS NULL OR …` to pass one row in 200, and then sorts
        -- a whole list to find its first page.
        EXECUTE format(
            'CREATE POLICY owner ON %s AS RESTRICTIVE'
            ' USING (CASE WHEN acting_user() IS NULL THEN true ELSE %I = acting_user()%s END)',
            target, owner_column, ' OR ' || also);
    END IF;
END $$;

CREATE TABLE tenants (
    tenant_id       text PRIMARY KEY,
    name            text NOT NULL,
    currency        text NOT NULL DEFAULT 'usd',
    default_agent   text,
    allowed_origins text[] NOT NULL DEFAULT '{}',
    jwks            json,
    rate_limit      json,
    retention_days  integer,
    suspended       boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL DEFAULT clock()
);
CREATE INDEX ON tenants USING gin (allowed_origins);
CALL protect('tenants');

CREATE TABLE keys (
    tenant_id  text NOT NULL REFERENCES tenants,
    id         text NOT NULL UNIQUE,
    name       text NOT NULL,
    hint       text NOT NULL,
    digest     bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id)
);
CALL protect('keys');

-- A secret key is found by its digest, and the key that signed a user's token by its id.
CREATE FUNCTION find_key(key_digest bytea, key_id text)
RETURNS TABLE (tenant_id text, id text, suspended boolean, allowed_origins text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
BEGIN
    -- With OR in one query, Postgres plans it afresh for each request.
    IF key_id IS NULL THEN
        RETURN QUERY SELECT k.tenant_id, k.id, t.suspended, t.allowed_origins
        FROM keys k JOIN tenants t USING (tenant_id) WHERE k.digest = key_digest;
    ELSE
        RETURN QUERY SELECT k.tenant_id, k.id, t.suspended, t.allowed_origins
        FROM keys k JOIN tenants t USING (tenant_id) WHERE k.id = key_id;
    END IF;
END $$;

CREATE FUNCTION find_sign_in(tenant text)
RETURNS TABLE (tenant_id text, suspended boolean, allowed_origins text[], jwks json, now timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT tenant_id, suspended, allowed_origins, jwks, clock() FROM tenants
    WHERE tenant_id = tenant AND jwks IS NOT NULL
$$;

-- By the tenant, or else by the key's tenant, or else by any.
CREATE FUNCTION origin_is_allowed(origin text, tenant text, key_id text) RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM tenants t WHERE allowed_origins @> ARRAY[origin]
        AND tenant_id = coalesce(tenant, (SELECT tenant_id FROM keys WHERE id = key_id), tenant_id)
    )
$$;

CREATE TABLE users (
    tenant_id  text NOT NULL REFERENCES tenants,
    id         text NOT NULL,
    payer      text,  -- whose plan and credit they spend, if not their own
    metadata   json NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES users
);
CREATE INDEX ON users (tenant_id, created_at, id);
CREATE INDEX ON users (tenant_id, payer, created_at, id) WHERE payer IS NOT NULL;
CALL protect('users', 'id');

-- A row commits with the work that its request did, so a refusal leaves none.
CREATE TABLE idempotency_keys (
    tenant_id   text NOT NULL,
    user_id     text NOT NULL,  -- '' is the namespace that a tenant's secret keys share
    key         text NOT NULL,
    fingerprint bytea NOT NULL,
    resource_id text NOT NULL,
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, user_id, key)
);
CREATE INDEX ON idempotency_keys (expires_at);
CALL protect('idempotency_keys', 'user_id');

CREATE FUNCTION tenants_with_expired_keys() RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM idempotency_keys WHERE expires_at <= clock()
$$;

-- What a lower layer needs done above it. A row is deleted once its handler has succeeded.
CREATE TABLE outbox (
    tenant_id text NOT NULL REFERENCES tenants,
    id        text NOT NULL,
    kind      text NOT NULL,
    payload   json NOT NULL,
    is_errand boolean NOT NULL,  -- it calls the outside
    attempts  integer NOT NULL DEFAULT 0,
    due_at    timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX ON outbox (due_at);
CALL protect('outbox');

CREATE FUNCTION due_outboxes() RETURNS TABLE (tenant_id text, is_errand boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT DISTINCT tenant_id, is_errand FROM outbox WHERE due_at <= clock()
$$;
