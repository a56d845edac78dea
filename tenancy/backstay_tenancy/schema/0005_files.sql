-- A row describes a file, whose bytes are in the file store. Nobody reports an upload: a file is
-- `pending` until its bytes are seen there in the declared size, and then `ready`.
--
-- An upload URL cannot be recalled, so bytes can arrive after a deletion. A `deleted` row, with
-- its name blanked, stays until that is no longer possible.

CREATE TABLE files (
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    id         text NOT NULL,
    name       text NOT NULL,
    media_type text NOT NULL,
    size       integer NOT NULL CHECK (size >= 0),
    status     text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'ready', 'deleted')),
    review_at  timestamptz,  -- when retention looks at a file that is not ready
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users
);
CREATE INDEX ON files (tenant_id, created_at, id);
CREATE INDEX ON files (tenant_id, user_id, created_at, id);
CREATE INDEX ON files (review_at) WHERE review_at IS NOT NULL;
CALL protect('files', 'user_id');

CREATE FUNCTION tenants_with_files_to_review() RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM files WHERE review_at <= clock()
$$;
