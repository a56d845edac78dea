-- The sources that tools return and answers cite, the collections that a session searches, and the
-- tenant's web search service. The first three columns are null until a tool returns a source, so
-- that other turns store nothing for them.

ALTER TABLE messages
    ADD COLUMN source_numbers json,  -- A tool's result gave its sources these numbers.
    ADD COLUMN cited json;           -- These are an answer's citations.

ALTER TABLE sessions
    ADD COLUMN last_source integer,  -- No number is given twice, even after a rewind.
    -- A session searches its own collections as well as its agent's. There is no foreign key,
    -- because what its user may read is decided at each search.
    ADD COLUMN collections text[] NOT NULL DEFAULT '{}',
    ADD COLUMN agent_collections text[] NOT NULL DEFAULT '{}';

ALTER TABLE agent_versions ADD COLUMN collections text[] NOT NULL DEFAULT '{}';

CREATE TABLE web_search_settings (
    tenant_id      text PRIMARY KEY REFERENCES tenants,
    kind           text NOT NULL,
    base_url       text NOT NULL,
    sealed_api_key bytea,
    created_at     timestamptz NOT NULL DEFAULT clock()
);
CALL protect('web_search_settings');
