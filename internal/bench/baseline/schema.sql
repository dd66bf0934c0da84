-- Each change is one function, so it is one round trip and one commit: the
-- order, its history and the River job that follows from it.

CREATE TABLE parties (
    role       text NOT NULL,
    id         text NOT NULL,
    name       text NOT NULL,
    push_url   text NOT NULL,
    token_hash bytea NOT NULL,
    secret     text NOT NULL,
    PRIMARY KEY (role, id)
);

CREATE TABLE orders (
    id            text COLLATE "C" PRIMARY KEY,
    app           text NOT NULL,
    store         text COLLATE "C" NOT NULL,
    content       text NOT NULL, -- the order as placed, in canonical JSON
    total         numeric(14, 2) NOT NULL,
    status        text NOT NULL DEFAULT 'unpaid',
    version       integer NOT NULL DEFAULT 1,
    created_at    timestamptz NOT NULL DEFAULT now(),
    pay_by        timestamptz NOT NULL,
    paid_at       timestamptz,
    payment       text NOT NULL DEFAULT '',
    pickup_number integer NOT NULL DEFAULT 0,
    business_day  date,
    cancel_reason text NOT NULL DEFAULT ''
) WITH (fillfactor = 80);
-- No index covers a column that changes, so updates stay within their page.
CREATE INDEX ON orders (store, created_at);

CREATE TABLE payments (
    app      text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    order_id text NOT NULL,
    amount   numeric(14, 2) NOT NULL,
    paid_at  timestamptz NOT NULL DEFAULT now(),
    result   text NOT NULL,
    PRIMARY KEY (app, id)
);

CREATE TABLE history (
    order_id text COLLATE "C" NOT NULL,
    version  integer NOT NULL,
    at       timestamptz NOT NULL DEFAULT now(),
    status   text NOT NULL,
    actor    text NOT NULL,
    PRIMARY KEY (order_id, version)
);

CREATE TABLE pickup_numbers (
    store text COLLATE "C" NOT NULL,
    day   date NOT NULL,
    last  integer NOT NULL,
    PRIMARY KEY (store, day)
) WITH (fillfactor = 50);

CREATE FUNCTION create_order(_id text, _app text, _store text, _content text, _total numeric, _pay_within interval,
                             OUT result text, OUT o orders) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders (id, app, store, content, total, pay_by)
    VALUES (_id, _app, _store, _content, _total, now() + _pay_within)
    ON CONFLICT (id) DO NOTHING RETURNING * INTO o;
    IF NOT FOUND THEN
        SELECT * INTO o FROM orders WHERE id = _id;
        result := CASE WHEN o.app = _app AND o.content = _content THEN 'duplicate' ELSE 'order_exists' END;
        RETURN;
    END IF;
    INSERT INTO history (order_id, version, status, actor) VALUES (_id, 1, 'unpaid', _app);
    INSERT INTO river_job (kind, queue, args, max_attempts, state, scheduled_at)
    VALUES ('timeout', 'timeout', jsonb_build_object('order', _id), 25, 'scheduled', o.pay_by);
    result := 'applied';
END $$;

CREATE FUNCTION pay_order(_id text, _app text, _payment text, _amount numeric,
                          OUT result text, OUT o orders) LANGUAGE plpgsql AS $$
DECLARE
    _day    date := (now() AT TIME ZONE 'Asia/Shanghai' - interval '4 hours')::date;
    _number integer;
BEGIN
    SELECT * INTO o FROM orders WHERE id = _id AND app = _app FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        result := 'not_found';
        RETURN;
    END IF;
    result := CASE WHEN o.status = 'unpaid' AND o.total = _amount THEN 'applied' ELSE 'refund_due' END;
    INSERT INTO payments (app, id, order_id, amount, result) VALUES (_app, _payment, _id, _amount, result)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        SELECT CASE WHEN order_id = _id AND amount = _amount THEN 'duplicate' ELSE 'payment_conflict' END
        INTO result FROM payments WHERE app = _app AND id = _payment;
    END IF;
    IF result <> 'applied' THEN
        RETURN;
    END IF;
    INSERT INTO history (order_id, version, status, actor) VALUES (_id, o.version + 1, 'paid', _app);
    INSERT INTO river_job (kind, queue, args, max_attempts)
    VALUES ('push', 'push', jsonb_build_object('order', _id), 25);
    -- Last, because the store's other payments wait for this row until the commit.
    INSERT INTO pickup_numbers AS n VALUES (o.store, _day, 1)
    ON CONFLICT (store, day) DO UPDATE SET last = n.last + 1 RETURNING last INTO _number;
    UPDATE orders SET status = 'paid', version = version + 1, paid_at = now(), payment = _payment,
                      pickup_number = _number, business_day = _day
    WHERE id = _id RETURNING * INTO o;
END $$;

CREATE FUNCTION report_status(_id text, _store text, _from text, _to text,
                              OUT result text, OUT o orders) LANGUAGE plpgsql AS $$
DECLARE
    steps CONSTANT text[] := '{paid,accepted,preparing,ready,completed}';
BEGIN
    UPDATE orders SET status = _to, version = version + 1
    WHERE id = _id AND store = _store AND status = ANY (steps[array_position(steps, _from):array_position(steps, _to) - 1])
    RETURNING * INTO o;
    IF FOUND THEN
        INSERT INTO history (order_id, version, status, actor) VALUES (_id, o.version, _to, _store);
        result := 'applied';
        RETURN;
    END IF;
    SELECT * INTO o FROM orders WHERE id = _id AND store = _store AND paid_at IS NOT NULL;
    result := CASE WHEN NOT FOUND THEN 'not_found'
                   WHEN array_position(steps, o.status) >= array_position(steps, _to) THEN 'duplicate'
                   ELSE 'status_conflict' END;
END $$;

CREATE FUNCTION time_out(_id text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    _version integer;
BEGIN
    UPDATE orders SET status = 'cancelled', cancel_reason = 'payment_timeout', version = version + 1
    WHERE id = _id AND status = 'unpaid' RETURNING version INTO _version;
    IF FOUND THEN
        INSERT INTO history (order_id, version, status, actor) VALUES (_id, _version, 'cancelled', 'server');
    END IF;
    RETURN FOUND;
END $$;
