-- What the app has loaded before dbt runs.
CREATE SCHEMA raw;
CREATE TABLE raw.app_accounts AS
SELECT i AS id, ['zebra', 'quokka', 'ibex'][i % 3 + 1] AS handle, ['day', 'year'][i % 2 + 1] AS plan
FROM range(1, 41) AS n(i);
CREATE TABLE raw.rentals AS
SELECT
    1000 + i AS id,
    i * 7 % 37 + 1 AS account,
    ['HRB', 'MKT', 'UNI', 'STN'][i % 4 + 1] AS dock,
    TIMESTAMP '2025-01-01 06:00' + INTERVAL (i * 5) HOUR AS started_at,
    i * 13 % 55 + 3 AS minutes,
    CAST(i % 9 + 1.5 AS DECIMAL(6, 2)) AS fare,
    CASE WHEN i % 50 = 7 THEN 'lost' WHEN i % 11 = 0 THEN 'refunded' ELSE 'ended' END AS state,
    i % 15 = 0 AS is_test
FROM range(300) AS n(i);
