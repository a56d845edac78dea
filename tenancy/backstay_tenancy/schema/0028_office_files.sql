-- Office files used to be recorded as unreadable, and RTF as plain text. A file that has no
-- inspection gets one when a model next needs it.
UPDATE files SET inspection = NULL, detected_media_type = NULL
WHERE detected_media_type = 'application/octet-stream'
    OR (detected_media_type = 'text/plain' AND (name ILIKE '%.rtf' OR media_type LIKE '%/rtf'));
