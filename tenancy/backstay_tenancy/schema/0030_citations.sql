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

-- A short answer can quote many passages, so its citations now count towards its user's storage.
CREATE OR REPLACE FUNCTION note_new_messages() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT tenant_id, user_id, session_id,
               sum(message_bytes(parts, opaque) + coalesce(octet_length(cited::text), 0)) AS bytes,
               coalesce(sum(message_bytes(parts, opaque)) FILTER (WHERE role = 'user'), 0) AS said,
               bool_or(strpos(parts::text, '"file_') > 0) AS names_files
        FROM new_messages GROUP BY tenant_id, user_id, session_id
    LOOP
        UPDATE sessions
        SET stored_bytes = stored_bytes + added.bytes,
            queued_bytes = greatest(queued_bytes - added.said, 0)
        WHERE tenant_id = added.tenant_id AND id = added.session_id;
        CONTINUE WHEN NOT added.names_files;
        INSERT INTO session_files
        SELECT DISTINCT added.tenant_id, added.user_id, added.session_id, f.id
        FROM new_messages m, file_ids_in(m.parts) named, files f
        WHERE m.session_id = added.session_id
            AND (f.tenant_id, f.user_id, f.id) = (added.tenant_id, added.user_id, named)
        ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN NULL;
END $$;
