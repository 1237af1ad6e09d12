CREATE TABLE plans (id INTEGER PRIMARY KEY, name TEXT, monthly_price REAL);
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY, plan_id INTEGER REFERENCES plans, city TEXT, score INTEGER, credit REAL,
    is_test BOOLEAN, opened_on DATE);
CREATE TABLE addresses (id INTEGER PRIMARY KEY, account_id INTEGER REFERENCES accounts, is_main BOOLEAN);
CREATE TABLE products (id INTEGER PRIMARY KEY, category TEXT, price REAL, removed_at TIMESTAMP);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, account_id INTEGER REFERENCES accounts, status TEXT, total REAL, freight REAL,
    priority INTEGER, placed_on DATE);
CREATE TABLE lines (
    order_id INTEGER REFERENCES orders, position INTEGER, product_id INTEGER REFERENCES products,
    quantity INTEGER, PRIMARY KEY (order_id, position));
CREATE TABLE returns (
    id INTEGER PRIMARY KEY, order_id INTEGER, position INTEGER, reason TEXT,
    FOREIGN KEY (order_id, position) REFERENCES lines);
CREATE TABLE balances (month_end DATE, account_id INTEGER REFERENCES accounts, balance REAL);
CREATE TABLE tiers (sk INTEGER PRIMARY KEY, account_id INTEGER, tier TEXT, since DATE, until DATE, is_now BOOLEAN);
CREATE TABLE visits (id INTEGER PRIMARY KEY, tier_sk INTEGER REFERENCES tiers, minutes INTEGER, at_ms INTEGER);
CREATE TABLE "Order Notes" (id INTEGER PRIMARY KEY, "Note Kind" TEXT);
CREATE TABLE orders_old AS SELECT * FROM orders;

CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 240) SELECT i FROM n;
INSERT INTO plans VALUES (1, 'free', 0), (2, 'team', 9), (3, 'business', 29);
INSERT INTO accounts SELECT i, i % 3 + 1, 'town' || i % 4, i * 7 % 23, i * 10.5, i % 10 = 0,
    date('2024-01-01', i || ' days') FROM n WHERE i <= 20;
INSERT INTO addresses SELECT i, i % 20 + 1, i <= 20 FROM n WHERE i <= 50;
INSERT INTO products SELECT i, substr('ABC', i % 3 + 1, 1), i * 1.5, iif(i % 5, NULL, '2024-05-01 10:00:00')
    FROM n WHERE i <= 15;
INSERT INTO orders SELECT i, i % 20 + 1, CASE i % 3 WHEN 0 THEN 'paid' WHEN 1 THEN 'shipped' ELSE 'cancelled' END,
    i * 3.25, i % 7 + 0.5, i % 3 + 1, date('2024-02-01', i || ' days') FROM n WHERE i <= 80;
INSERT INTO lines SELECT (i - 1) / 3 + 1, i % 3 + 1, i % 15 + 1, i % 4 + 1 FROM n;
INSERT INTO returns SELECT i, i % 10 + 1, i % 3 + 1, iif(i % 2, 'late', 'broken') FROM n WHERE i <= 40;
INSERT INTO balances SELECT date('2024-02-01', ((i - 1) / 20) || ' months', '-1 day'), i % 20 + 1, i * 2.5 FROM n;
INSERT INTO tiers SELECT i, i % 20 + 1, iif(i % 3, 'low', 'high'), iif(i > 20, '2024-06-01', '2024-01-01'),
    iif(i > 20, '9999-12-31', '2024-06-01'), i > 20 FROM n WHERE i <= 40;
INSERT INTO visits SELECT i, i % 40 + 1, iif(i % 9, i % 50 + 1, -1), 1704067200000 + i * 86400000 FROM n;
INSERT INTO "Order Notes" SELECT i, iif(i % 2, 'gift', 'rush') FROM n WHERE i <= 30;

CREATE TABLE attempts (
    order_id INTEGER REFERENCES orders, outcome TEXT, order_total REAL, removed_at TIMESTAMP, is_removed BOOLEAN);
INSERT INTO attempts SELECT i % 80 + 1, iif(i <= 80, 'won', iif(i % 2, 'lost', 'void')), i % 80 * 1.5,
    iif(i % 30, NULL, '2024-05-01 10:00:00'), i % 30 = 0 FROM n WHERE i <= 140;
ALTER TABLE products ADD COLUMN title TEXT;
UPDATE products SET title = 'tea ' || max(id, 2);
ALTER TABLE plans ADD COLUMN seats INTEGER DEFAULT 5;
CREATE TABLE regions (region TEXT, sales REAL, visitors INTEGER);
INSERT INTO regions VALUES ('north', 10, 1), ('south', 30, 4), ('all', 40, 5);
