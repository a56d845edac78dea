-- Credit lives in grants. A hold pins part of some grants while a call is out, and an entry
-- records each change. A payer's entries sum to what remains of their grants, less their debts.
-- All of it changes only under the lock on the payer's account.

-- The default plan has a row only once its tenant has changed it.
CREATE TABLE plans (
    tenant_id    text NOT NULL REFERENCES tenants,
    name         text NOT NULL,
    settings     json NOT NULL,
    stripe_price text,
    created_at   timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, name),
    CONSTRAINT plans_stripe_price UNIQUE (tenant_id, stripe_price)
);
CALL protect('plans');

CREATE TABLE accounts (
    tenant_id           text NOT NULL,
    payer               text NOT NULL,
    plan                text,                            -- NULL is the default one
    awaited             boolean NOT NULL DEFAULT false,  -- work is parked until credit is freed
    overage_micros      bigint NOT NULL DEFAULT 0 CHECK (overage_micros >= 0),
    overage_held_micros bigint NOT NULL DEFAULT 0 CHECK (overage_held_micros >= 0),
    reversed_micros     bigint NOT NULL DEFAULT 0 CHECK (reversed_micros >= 0),
    standing            json NOT NULL DEFAULT '{}',
    PRIMARY KEY (tenant_id, payer),
    FOREIGN KEY (tenant_id, payer) REFERENCES users,
    CONSTRAINT accounts_plan FOREIGN KEY (tenant_id, plan) REFERENCES plans
);
CREATE INDEX ON accounts (tenant_id, plan) WHERE plan IS NOT NULL;
CALL protect('accounts', 'payer', 'payer = opened_payer()');

CREATE TABLE grants (
    tenant_id        text NOT NULL,
    payer            text NOT NULL,
    id               text NOT NULL,
    source           text NOT NULL CHECK (source IN ('app', 'allowance', 'payment', 'refund')),
    amount_micros    bigint NOT NULL,
    remaining_micros bigint NOT NULL,
    held_micros      bigint NOT NULL,
    allowance_micros bigint NOT NULL,
    allowance_at     timestamptz,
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
CALL protect('grants', 'payer', 'payer = opened_payer()');

-- Only open holds have a row. Ending one deletes it, which can happen only once.
CREATE TABLE holds (
    tenant_id  text NOT NULL,
    payer      text NOT NULL,
    user_id    text NOT NULL,
    id         text NOT NULL,
    draws      json NOT NULL,  -- {grant id, or "overage": micros}
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES accounts
);
CALL protect('holds', 'user_id');

-- Append-only: the application's role may neither update nor delete. Entries outlive the
-- sessions, turns and runs that they name, so those are not foreign keys.
CREATE TABLE entries (
    tenant_id     text NOT NULL,
    payer         text NOT NULL,
    user_id       text NOT NULL,
    id            text NOT NULL,
    kind          text NOT NULL CHECK (kind IN (
        'grant', 'charge', 'refund', 'reversal', 'expiry', 'invoiced', 'absorbed')),
    amount_micros bigint NOT NULL,
    cost_micros   bigint NOT NULL CHECK (cost_micros >= 0),
    paid_micros   bigint,
    refund_of     text,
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
    paid_for      text GENERATED ALWAYS AS (nullif(user_id, payer)) STORED,  -- a team's member
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES accounts,
    CONSTRAINT charged_once UNIQUE (tenant_id, hold_id, kind),
    CONSTRAINT signed_by_kind CHECK (CASE kind
        WHEN 'grant'    THEN amount_micros > 0 AND grant_id IS NOT NULL
        WHEN 'expiry'   THEN amount_micros < 0 AND grant_id IS NOT NULL
        WHEN 'charge'   THEN amount_micros <= 0 AND hold_id IS NOT NULL
        WHEN 'refund'   THEN amount_micros > 0 AND grant_id IS NOT NULL AND refund_of IS NOT NULL
        WHEN 'reversal' THEN amount_micros < 0 AND refund_of IS NOT NULL
        WHEN 'invoiced' THEN amount_micros > 0
        WHEN 'absorbed' THEN amount_micros = 0
    END)
);
CREATE INDEX ON entries (tenant_id, payer, created_at, id);
CREATE INDEX ON entries (tenant_id, paid_for, created_at, id) WHERE paid_for IS NOT NULL;
CREATE INDEX ON entries (tenant_id, payer, kind, created_at, id) WHERE kind <> 'charge';
CREATE INDEX ON entries (tenant_id, paid_for, kind, created_at, id)
    WHERE kind <> 'charge' AND paid_for IS NOT NULL;
-- We make these ids, so the tenant would only make the indexes larger.
CREATE INDEX ON entries (session_id, created_at) WHERE session_id IS NOT NULL;
CREATE INDEX ON entries (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX ON entries (tool_run_id) WHERE tool_run_id IS NOT NULL;
CREATE INDEX ON entries (tenant_id, refund_of) WHERE refund_of IS NOT NULL;
CREATE STATISTICS entries_by_session (dependencies) ON session_id, payer FROM entries;
CALL protect('entries', 'user_id', 'payer IN (acting_user(), opened_payer())');

-- Lets this transaction see the credit of `named`, or else of whoever now pays for `member`.
CREATE FUNCTION open_payer(member text, named text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN set_config(
        'backstay.payer', coalesce(named, (SELECT payer FROM users WHERE id = member), member), true);
END $$;

CREATE FUNCTION plan_for(account text) RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((
        SELECT settings FROM plans
        WHERE name = coalesce((SELECT plan FROM accounts WHERE payer = account), 'default')
    ), '{}');
END $$;

-- A function, because the rest must be read with a snapshot taken after the lock was won.
CREATE FUNCTION lock_account(member text, named text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    account text := open_payer(member, named);
    locked  accounts;
BEGIN
    LOOP
        SELECT * INTO locked FROM accounts WHERE payer = account FOR NO KEY UPDATE;
        IF NOT FOUND THEN
            -- The share lock keeps the tenant's currency still while its first account opens.
            INSERT INTO accounts (tenant_id, payer) SELECT tenant_id, account FROM tenants FOR SHARE
            ON CONFLICT DO NOTHING;
        END IF;
        account := open_payer(member, named);  -- which may have changed during the wait
        EXIT WHEN account = locked.payer;
    END LOOP;
    RETURN json_build_object('account', locked, 'plan', plan_for(account), 'grants', (
        SELECT coalesce(json_agg(g), '[]') FROM grants g WHERE payer = account AND NOT spent
    ));
END $$;

-- A limit of N a minute is a bucket of N that refills evenly, so one time is all its state.
CREATE TABLE rate_limits (
    tenant_id text NOT NULL REFERENCES tenants,
    subject   text NOT NULL,  -- a user, or '' for the tenant
    full_at   timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, subject)
);
CALL protect('rate_limits');

-- Returns a row only if a limit is exceeded, and the caller must then roll back.
CREATE FUNCTION count_request(member text)
RETURNS TABLE (whose text, per_minute integer, retry_seconds integer) LANGUAGE plpgsql AS $$
DECLARE
    who     text;
    cost    interval;
    overdue interval;
BEGIN
    FOR whose, who, per_minute IN
        SELECT 'user', member,
               (plan_for(open_payer(member, NULL)) #>> '{rate_limit,requests_per_minute}')::integer
        UNION ALL SELECT 'app', '', (rate_limit ->> 'requests_per_minute')::integer FROM tenants
    LOOP
        CONTINUE WHEN per_minute IS NULL;
        cost := 60000000 / per_minute * interval '1 microsecond';
        INSERT INTO rate_limits AS old VALUES (current_tenant(), who, clock() + cost)
        ON CONFLICT (tenant_id, subject) DO UPDATE
            SET full_at = greatest(old.full_at, clock()) + cost
        RETURNING full_at - clock() - interval '1 minute' INTO overdue;
        -- The margin is for a request that began before the one whose lock it waited for.
        IF overdue > least(cost / 2, '1 second') THEN
            retry_seconds := ceil(extract(epoch FROM overdue));
            RETURN NEXT;
            RETURN;
        END IF;
    END LOOP;
END $$;
