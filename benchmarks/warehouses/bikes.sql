-- A bicycle hire firm with short Dutch names, model-written without sight of the trap detectors.
-- A comment after a table's name lists its traps. The others are clean, and most are near misses.
CREATE MACRO pick(i, salt, n) AS (md5_number_lower(i || salt) % n)::INTEGER;

CREATE TABLE wijk AS
SELECT i AS wijk_nr, ['Centrum', 'Noord', 'Oost', 'Zuid', 'West', 'Haven'][i] AS wijk, 4000 + pick(i, 'w', 30000) AS inw
FROM generate_series(1, 6) n(i);

CREATE TABLE station AS
SELECT 100 + i AS stn_nr, 1 + i % 6 AS wijk_nr, 10 + pick(i, 'c', 40) AS cap, pick(i, 'o', 9) = 0 AS overdekt
FROM generate_series(1, 30) n(i);

CREATE TABLE klant AS  -- soft-delete variants
SELECT 5000 + i AS klant_nr, ['part', 'part', 'zak', 'stud'][1 + pick(i, 's', 4)] AS segm,
  ['NL', 'NL', 'NL', 'NL', 'NL', 'nl', 'NL ', 'BE', 'BE', 'be', 'DE'][1 + pick(i, 'l', 11)] AS land_cd,
  DATE '2022-01-01' + pick(i, 'a', 600) AS aangem_op,
  CASE WHEN pick(i, 'v', 14) = 0 THEN TIMESTAMP '2023-10-01' + to_minutes(pick(i, 'd', 500000)) END AS verwijderd_op
FROM generate_series(1, 900) n(i);

CREATE TABLE fiets AS  -- placeholder
SELECT 700 + i AS fiets_nr, ['stad', 'stad', 'elek', 'bak'][1 + pick(i, 's', 4)] AS soort,
  CASE WHEN pick(i, 'p', 12) = 0 THEN 9999 ELSE 2014 + pick(i, 'b', 10) END AS bouwjr, 101 + pick(i, 't', 30) AS stn_nr
FROM generate_series(1, 300) n(i);

CREATE TABLE rit AS  -- placeholder
SELECT *, start_ts + to_minutes(4 + pick(rit_nr, 'e', 90)) AS eind_ts FROM (
  SELECT 100000 + i AS rit_nr, 5001 + pick(i, 'k', 900) AS klant_nr, 701 + pick(i, 'f', 300) AS fiets_nr,
    ['afgerond', 'afgerond', 'afgerond', 'afgerond', 'geannuleerd'][1 + pick(i, 'z', 5)] AS status,
    CASE WHEN pick(i, 'p', 25) = 0 THEN -1 ELSE 0.3 + pick(i, 'm', 180) / 10 END AS km,
    TIMESTAMP '2024-01-01' + to_minutes(i * 80 + pick(i, 's', 70)) AS start_ts
  FROM generate_series(1, 6000) n(i));

CREATE TABLE abo AS  -- versions placeholder
SELECT klant_nr, ['basis', 'plus', 'max'][1 + pick(klant_nr * 7 + v, 'p', 3)] AS plan,
  9.5 + pick(klant_nr * 7 + v, 'b', 20) AS mnd_bedr, dt_van,
  coalesce(lead(dt_van) OVER (PARTITION BY klant_nr ORDER BY v) - 1, DATE '9999-12-31') AS dt_tm
FROM (SELECT klant_nr, v::INTEGER AS v, aangem_op + (v * 150 + v * pick(klant_nr, 'g', 60))::INTEGER AS dt_van
      FROM klant, generate_series(0, 3) n(v) WHERE v <= pick(klant_nr, 'n', 4));

CREATE TABLE stn_contract AS  -- versions
SELECT row_number() OVER (ORDER BY stn_nr, v) AS volg, stn_nr, 200 + pick(stn_nr * 9 + v, 'h', 900) AS huur, ingang,
  lead(ingang) OVER (PARTITION BY stn_nr ORDER BY v) AS afloop
FROM (SELECT stn_nr, v, DATE '2020-01-01' + (v * 400 + pick(stn_nr * 9 + v, 'i', 200))::INTEGER AS ingang
      FROM station, generate_series(0, 3) n(v) WHERE v <= 1 + pick(stn_nr, 'n', 3));

CREATE TABLE reservering AS
SELECT i AS res_nr, 701 + i % 300 AS fiets_nr, DATE '2024-01-01' + ((i // 300) * 40 + pick(i, 'v', 25))::INTEGER AS van,
  van + 1 + pick(i, 't', 6) AS tot
FROM generate_series(1, 1500) n(i);

CREATE TABLE stn_stand AS  -- snapshot
SELECT DATE '2024-03-01' + d::INTEGER AS peildat, stn_nr,
  cap * 2 + sum(CASE pick(stn_nr * 999 + d, 'x', 6) WHEN 0 THEN -1 WHEN 1 THEN 1 ELSE 0 END)
    OVER (PARTITION BY stn_nr ORDER BY d)::INTEGER AS aant
FROM station, generate_series(0, 59) n(d);

CREATE TABLE dag_omzet AS
SELECT DATE '2024-03-01' + d::INTEGER AS dag, stn_nr, cap * 3 + pick(stn_nr * 999 + d, 'o', 12000) / 100 AS omzet
FROM station, generate_series(0, 59) n(d);

CREATE TABLE factuur_regel AS  -- repeated-amount
SELECT *, sum(bedrag) OVER (PARTITION BY factuur_nr) AS fact_tot FROM (
  SELECT 30000 + i AS factuur_nr, r AS regel, ['huur', 'boete', 'borg', 'verz'][1 + pick(i * 5 + r, 'a', 4)] AS art,
    (2 + pick(i * 5 + r, 'b', 6000) / 100)::DECIMAL(9, 2) AS bedrag
  FROM generate_series(1, 1200) n(i), generate_series(1, 4) m(r) WHERE r <= 1 + pick(i, 'r', 4));

CREATE TABLE factuur AS
SELECT factuur_nr, 5001 + pick(factuur_nr, 'k', 900) AS klant_nr,
  DATE '2024-01-01' + ((factuur_nr - 30000) // 4)::INTEGER AS datum, sum(bedrag) AS totaal
FROM factuur_regel GROUP BY 1 ORDER BY 1;

CREATE TABLE betaling AS  -- mixed-units
SELECT 800000 + factuur_nr AS bet_nr, factuur_nr, ['EUR', 'EUR', 'EUR', 'GBP', 'DKK'][1 + pick(factuur_nr, 'v', 5)] AS val,
  round(totaal * CASE val WHEN 'GBP' THEN 0.85 WHEN 'DKK' THEN 7.46 ELSE 1 END, 2) AS bedr, datum + pick(factuur_nr, 'd', 20) AS bet_dat
FROM factuur WHERE pick(factuur_nr, 'p', 10) > 0;

CREATE TABLE factuur_2 AS  -- copy
SELECT * FROM factuur WHERE datum < DATE '2024-08-15';

CREATE TABLE slot_log AS  -- encoded-time duplicates
SELECT 9000000 + i AS evt, 701 + pick(i, 'f', 300) AS fiets_nr, 1704067200 + i * 6100 + pick(i, 't', 6000) AS tijd,
  ['open', 'dicht', 'alarm'][1 + pick(i, 's', 3)] AS srt, 20 + pick(i, 'a', 80) AS accu
FROM generate_series(1, 4000) n(i), generate_series(1, 2) m(again) WHERE again = 1 OR pick(i, 'd', 30) = 0;

CREATE TABLE rap_mnd AS  -- rollup
SELECT mnd, coalesce(wijk, 'Totaal') AS gebied, sum(ritten)::INTEGER AS ritten, sum(omzet) AS omzet
FROM (SELECT (DATE '2023-01-01' + to_months(m))::DATE AS mnd, wijk, 50 + pick(m * 9 + wijk_nr, 'r', 400) AS ritten,
        (300 + pick(m * 9 + wijk_nr, 'o', 200000) / 100)::DECIMAL(9, 2) AS omzet
      FROM wijk, generate_series(0, 23) n(m))
GROUP BY GROUPING SETS ((mnd, wijk), (mnd)) ORDER BY 1, 2;

CREATE TABLE pas_verkoop AS
SELECT (DATE '2023-01-01' + to_months(m))::DATE AS mnd, zone, 20 + pick(m || zone, 'v', 200) AS stuks
FROM generate_series(0, 23) n(m), unnest(['A', 'B', 'C', 'ALLE']) z(zone);

CREATE TABLE monteur AS  -- soft-delete
SELECT 40 + i AS monteur_nr, ['dag', 'nacht'][1 + pick(i, 'p', 2)] AS ploeg, 21 + pick(i, 'u', 15) AS uurloon,
  (pick(i, 'x', 8) = 0)::INTEGER AS is_del
FROM generate_series(1, 60) n(i);

CREATE TABLE onderhoud AS  -- encoded-time
SELECT 2000 + i AS onderhoud_nr, 701 + pick(i, 'f', 300) AS fiets_nr, 41 + pick(i, 'm', 60) AS monteur_nr,
  strftime(DATE '2024-01-01' + (i // 3)::INTEGER, '%Y%m%d')::INTEGER AS dat, 8 + pick(i, 'k', 14000) / 100 AS kosten,
  CASE WHEN pick(i, 'g', 7) = 0 THEN DATE '2024-01-09' + (i // 3 + pick(i, 'h', 30))::INTEGER END AS garantie_geclaimd_op
FROM generate_series(1, 900) n(i);

CREATE TABLE verbruik AS  -- mixed-units
SELECT i AS verbruik_nr, 2001 + pick(i, 'o', 900) AS onderhoud_nr, ['st', 'st', 'ml', 'cm'][1 + pick(i, 'e', 4)] AS eenh,
  1 + pick(i, 'h', CASE eenh WHEN 'st' THEN 6 WHEN 'ml' THEN 400 ELSE 220 END) AS hoev
FROM generate_series(1, 2000) n(i);

CREATE TABLE enquete AS  -- placeholder
SELECT i AS enq_nr, 100000 + i * 7 AS rit_nr, CASE WHEN pick(i, 'p', 9) = 0 THEN 99 ELSE 1 + pick(i, 'c', 10) END AS cijfer
FROM generate_series(1, 800) n(i);

CREATE TABLE weer AS
SELECT DATE '2024-01-01' + i::INTEGER AS dag, (9 - 11 * cos(i / 58.1))::INTEGER + pick(i, 't', 7) - 3 AS temp,
  CASE WHEN pick(i, 'r', 2) = 0 THEN 0 ELSE pick(i, 'n', 200) / 10 END AS neersl
FROM generate_series(0, 365) n(i);

CREATE TABLE grootboek AS
SELECT i AS boek_nr, DATE '2024-01-01' + (i // 4)::INTEGER AS dag, pick(i, 'b', 2400) - 1200 AS mutatie, 'EUR' AS val
FROM generate_series(1, 1400) n(i);
