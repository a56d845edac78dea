-- What a model makes. Any kind but chat may have 0 for its window and its output cap.

ALTER TABLE models ADD COLUMN kind text NOT NULL DEFAULT 'chat'
    CHECK (kind IN ('chat', 'embedding', 'image', 'speech', 'transcription'));
CREATE INDEX models_by_kind ON models (tenant_id, kind, created_at, alias);
