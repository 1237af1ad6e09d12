CREATE TABLE towns (id INTEGER PRIMARY KEY, region TEXT);
CREATE TABLE accounts (id INTEGER PRIMARY KEY, seats INTEGER, parent_id INTEGER REFERENCES accounts);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, account_id INTEGER REFERENCES accounts, from_town INTEGER REFERENCES towns,
    to_town INTEGER REFERENCES towns, status TEXT, channel TEXT, total INTEGER, tax INTEGER, placed_on DATE,
    removed_at DATE);
CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, quantity INTEGER);
CREATE TABLE payments (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders, amount REAL, currency TEXT);
CREATE TABLE prices (sku TEXT PRIMARY KEY, cost REAL);

CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT i FROM n;
INSERT INTO towns VALUES (1, 'north'), (2, 'south');
INSERT INTO accounts SELECT i, i, nullif(i / 5, 0) FROM n WHERE i <= 10;
INSERT INTO orders SELECT i, i % 10 + 1, 1 + (i > 20), 1 + (i > 70), iif(i % 4, 'sold', 'void'),
    iif(i % 2, 'web', 'till'), 10 * i, i, date('2024-01-01', i || ' days'), iif(i > 90, '2024-06-01', NULL)
    FROM n WHERE i <= 100;
INSERT INTO lines SELECT i, (i + 1) / 2, 1 + i % 2 FROM n;
INSERT INTO payments SELECT i, (i + 1) / 2, i, iif(i % 2, 'EUR', 'JPY') FROM n WHERE i <= 40;
INSERT INTO prices SELECT 'p' || i, i / 4.0 FROM n WHERE i <= 20;
