-- How a store is doing. Its settings are in parties.
CREATE TABLE shops (
    id           TEXT PRIMARY KEY,
    paused       INTEGER NOT NULL DEFAULT 0,
    paused_until INTEGER NOT NULL DEFAULT 0, -- 0 until it is resumed
    pause_reason TEXT    NOT NULL DEFAULT '',
    trouble      TEXT    NOT NULL DEFAULT '',
    offline      INTEGER NOT NULL DEFAULT 0,
    last_seen    INTEGER NOT NULL DEFAULT 0
) STRICT;
