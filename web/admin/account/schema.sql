-- The people who may use the status page.
CREATE TABLE users (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT    NOT NULL UNIQUE COLLATE NOCASE,
    role       TEXT    NOT NULL,
    password   BLOB    NOT NULL, -- version byte, salt and Argon2id key; empty until one is chosen
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    token_hash BLOB    NOT NULL UNIQUE,
    user       INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    address    TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    ends_at    INTEGER NOT NULL
) STRICT;

-- Links that work once.
CREATE TABLE user_links (
    token_hash BLOB PRIMARY KEY,
    purpose    TEXT    NOT NULL,
    user       INTEGER REFERENCES users ON DELETE CASCADE, -- none for the link that creates the first admin
    ends_at    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
