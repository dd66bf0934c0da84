-- Times are Unix milliseconds and 0 for none. Amounts are minor units.

-- What changes. It is kept narrow, because every step of an order rewrites it.
CREATE TABLE orders (
    seq           INTEGER PRIMARY KEY,
    id            TEXT    NOT NULL UNIQUE,
    app           TEXT    NOT NULL,
    store         TEXT    NOT NULL,
    total         INTEGER NOT NULL,
    phone_tail    INTEGER,          -- its last four digits
    created_at    INTEGER NOT NULL,
    pay_by        INTEGER NOT NULL,
    day           INTEGER NOT NULL, -- the business day as YYYYMMDD: of its payment, or until then of its creation
    pickup_number INTEGER NOT NULL DEFAULT 0,
    paid_at       INTEGER NOT NULL DEFAULT 0,
    status        INTEGER NOT NULL,
    furthest      INTEGER NOT NULL, -- the last status before a cancellation
    version       INTEGER NOT NULL,
    since         INTEGER NOT NULL, -- its deadlines count from here
    deadline      INTEGER NOT NULL,
    marks         INTEGER NOT NULL,
    cancel_reason TEXT    NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX orders_by_status ON orders (status, store, app);
CREATE INDEX orders_by_day ON orders (day);
CREATE INDEX orders_by_deadline ON orders (deadline) WHERE deadline > 0;
CREATE INDEX orders_by_number ON orders (pickup_number, store) WHERE pickup_number > 0;
CREATE INDEX orders_cancelled_by_number ON orders (pickup_number) WHERE pickup_number > 0 AND status > furthest;
CREATE INDEX orders_by_phone ON orders (phone_tail) WHERE phone_tail IS NOT NULL;

-- What the app sent, which never changes.
CREATE TABLE order_contents (
    seq     INTEGER PRIMARY KEY,
    phone   TEXT NOT NULL, -- digits only
    limits  TEXT NOT NULL, -- JSON, or '' for none
    content TEXT NOT NULL  -- JSON
) STRICT;

CREATE TABLE history (
    order_seq INTEGER NOT NULL,
    line      INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    kind      TEXT    NOT NULL,
    status    INTEGER NOT NULL,
    actor     TEXT    NOT NULL,
    ref       TEXT    NOT NULL,
    amount    INTEGER NOT NULL,
    detail    TEXT    NOT NULL,
    PRIMARY KEY (order_seq, line)
) STRICT, WITHOUT ROWID;

CREATE TABLE payments (
    seq       INTEGER PRIMARY KEY,
    id        TEXT    NOT NULL,
    app       TEXT    NOT NULL,
    order_id  TEXT    NOT NULL,
    order_seq INTEGER NOT NULL, -- 0 while its app has no such order
    amount    INTEGER NOT NULL,
    paid_at   INTEGER NOT NULL,
    result    TEXT    NOT NULL, -- applied, held or refund_due
    UNIQUE (id, app)
) STRICT;
CREATE INDEX payments_of_order ON payments (order_seq, order_id);
CREATE INDEX payments_by_time ON payments (paid_at);
CREATE INDEX payments_without_order ON payments (paid_at) WHERE order_seq = 0;

CREATE TABLE refunds (
    seq        INTEGER PRIMARY KEY,
    id         TEXT    NOT NULL UNIQUE,
    app        TEXT    NOT NULL,
    order_id   TEXT    NOT NULL,
    order_seq  INTEGER NOT NULL, -- as in payments
    payment    TEXT    NOT NULL,
    amount     INTEGER NOT NULL CHECK (amount > 0),
    reason     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    settled_at INTEGER NOT NULL DEFAULT 0,
    reference  TEXT    NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX refunds_of_order ON refunds (order_seq, order_id);
CREATE INDEX refunds_by_time ON refunds (created_at);
CREATE INDEX refunds_due ON refunds (seq) WHERE settled_at = 0;

-- Running sums, so that neither a pickup number nor an overview needs to count orders.
CREATE TABLE trade (
    day      INTEGER NOT NULL,
    store    TEXT    NOT NULL,
    hour     INTEGER NOT NULL, -- when it happened, on the store's clock
    paid     INTEGER NOT NULL,
    takings  INTEGER NOT NULL,
    ready    INTEGER NOT NULL,
    ready_ms INTEGER NOT NULL, -- from payment to ready, summed
    PRIMARY KEY (day, store, hour)
) STRICT, WITHOUT ROWID;

-- Orders that wait for an admin after a restore. A held payment's order may not exist yet.
CREATE TABLE frozen (order_id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
