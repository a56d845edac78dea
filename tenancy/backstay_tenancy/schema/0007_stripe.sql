-- Stripe holds the truth about payments and subscriptions, and the ledger about usage.
-- An event only says where to look: Backstay reads the object again, and converges on it.
-- A `version` counts the readings applied to its row, so that an overtaken one can be dropped.
-- These rows are locked before the payer's account.

CREATE TABLE stripe_settings (
    tenant_id             text PRIMARY KEY REFERENCES tenants,
    sealed_api_key        bytea NOT NULL,
    sealed_webhook_secret bytea,
    meter_event_name      text,
    account               text,
    created_at            timestamptz NOT NULL DEFAULT clock()
);
CALL protect('stripe_settings');

CREATE TABLE stripe_customers (
    tenant_id      text NOT NULL,
    payer          text NOT NULL,
    id             text NOT NULL,
    version        bigint NOT NULL DEFAULT 0,
    subscription   json,  -- the one that gives the payer a plan, as it was last applied
    metering_by    text,  -- the entry whose errand alone may report to the meter
    metering_until timestamptz,
    PRIMARY KEY (tenant_id, payer),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES users
);
CALL protect('stripe_customers', 'payer');

-- A session of Checkout or the portal. Its URL is given out only once this row has committed, so
-- whatever can be paid has a row.
CREATE TABLE stripe_links (
    tenant_id      text NOT NULL,
    payer          text NOT NULL,
    id             text NOT NULL,
    stripe_session text NOT NULL,
    sealed_url     bytea NOT NULL,
    plan           text,
    price          text,
    top_up_micros  bigint,
    payment_intent text,
    version        bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    UNIQUE (tenant_id, stripe_session),
    UNIQUE (tenant_id, payment_intent),
    FOREIGN KEY (tenant_id, payer) REFERENCES users
);
CREATE INDEX ON stripe_links (tenant_id, price, created_at) WHERE price IS NOT NULL;
CALL protect('stripe_links', 'payer');

-- An event's body is not kept: it is stale, and may hold a customer's name and address.
CREATE TABLE stripe_events (
    tenant_id  text NOT NULL,
    payer      text NOT NULL,
    id         text NOT NULL,
    link_id    text,  -- the top-up that it concerns, or else it concerns the payer's subscriptions
    processed  boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, payer) REFERENCES users
);
CREATE INDEX ON stripe_events (tenant_id, created_at);
CALL protect('stripe_events', 'payer');

-- One for each `invoiced` entry. Once sent and until reported, it may or may not have arrived.
CREATE TABLE stripe_meter_events (
    tenant_id     text NOT NULL,
    payer         text NOT NULL,
    entry_id      text NOT NULL,
    micros        bigint NOT NULL,
    dated         timestamptz NOT NULL,  -- its timestamp at Stripe
    first_sent_at timestamptz,
    reported_at   timestamptz,
    PRIMARY KEY (tenant_id, entry_id),
    FOREIGN KEY (tenant_id, payer) REFERENCES stripe_customers
);
CREATE INDEX ON stripe_meter_events (tenant_id, payer, dated);
CREATE INDEX ON stripe_meter_events (tenant_id, payer) WHERE reported_at IS NULL;
CALL protect('stripe_meter_events', 'payer');
