-- Credit lives in grants. A hold pins part of some grants while a call is out, and an entry
-- records each change. A payer's entries sum to what remains of their grants.
-- All of it changes only under the lock on the payer's account.

CREATE TABLE accounts (
    tenant_id text NOT NULL,
    payer     text NOT NULL,
    awaited   boolean NOT NULL DEFAULT false,  -- some work is parked until credit is freed
    PRIMARY KEY (tenant_id, payer),
    FOREIGN KEY (tenant_id, payer) REFERENCES users
);
CALL protect('accounts', 'payer');

CREATE TABLE grants (
    tenant_id        text NOT NULL,
    payer            text NOT NULL,
    id               text NOT NULL,
    amount_micros    bigint NOT NULL,
    remaining_micros bigint NOT NULL,
    held_micros      bigint NOT NULL,
    -- Indexed in place of the amount, so that spending does not touch an index.
    spent            boolean GENERATED ALWAYS AS (remaining_micros = 0) STORED,
    expires_at       timestamptz,
    reason           text,
    external_id      text,
    created_at       timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES accounts,
    CONSTRAINT grants_external_id UNIQUE (tenant_id, external_id),
    CONSTRAINT never_overdrawn
        CHECK (0 <= held_micros AND held_micros <= remaining_micros
               AND remaining_micros <= amount_micros)
);
CREATE INDEX ON grants (tenant_id, payer, created_at, id);
CREATE INDEX ON grants (tenant_id, payer) WHERE NOT spent;
CALL protect('grants', 'payer');

-- Only open holds have a row. Ending one deletes it, which can happen only once.
CREATE TABLE holds (
    tenant_id  text NOT NULL,
    payer      text NOT NULL,
    user_id    text NOT NULL,
    id         text NOT NULL,
    draws      json NOT NULL,  -- {grant id: micros}
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES accounts
);
CALL protect('holds', 'payer');

-- Append-only: the application's role may neither update nor delete. Entries outlive the
-- sessions, turns and runs that they name, so those are not foreign keys.
CREATE TABLE entries (
    tenant_id     text NOT NULL,
    payer         text NOT NULL,
    user_id       text NOT NULL,
    id            text NOT NULL,
    kind          text NOT NULL CHECK (kind IN ('grant', 'charge', 'expiry', 'absorbed')),
    amount_micros bigint NOT NULL,
    cost_micros   bigint NOT NULL CHECK (cost_micros >= 0),
    grant_id      text,
    hold_id       text,
    session_id    text,
    turn_id       text,
    tool_run_id   text,
    model         text,
    tool          text,
    usage         json,
    unit_prices   json,
    estimated     boolean NOT NULL,
    created_at    timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES accounts,
    CONSTRAINT charged_once UNIQUE (tenant_id, hold_id, kind),
    CONSTRAINT signed_by_kind CHECK (CASE kind
        WHEN 'grant'    THEN amount_micros > 0 AND grant_id IS NOT NULL
        WHEN 'expiry'   THEN amount_micros < 0 AND grant_id IS NOT NULL
        WHEN 'charge'   THEN amount_micros <= 0 AND hold_id IS NOT NULL
        WHEN 'absorbed' THEN amount_micros = 0
    END)
);
CREATE INDEX ON entries (tenant_id, payer, created_at, id);
CALL protect('entries', 'payer');

-- A function, because the grants must be read with a snapshot taken after the lock was won.
CREATE FUNCTION lock_account(account text, OUT is_awaited boolean, OUT open_grants json)
LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        SELECT awaited INTO is_awaited FROM accounts WHERE payer = account FOR NO KEY UPDATE;
        EXIT WHEN FOUND;
        -- The share lock keeps the tenant's currency still while its first account opens.
        INSERT INTO accounts (tenant_id, payer) SELECT tenant_id, account FROM tenants FOR SHARE
        ON CONFLICT DO NOTHING;
    END LOOP;
    SELECT coalesce(json_agg(g), '[]') INTO open_grants
    FROM grants g WHERE payer = account AND NOT spent;
END $$;
