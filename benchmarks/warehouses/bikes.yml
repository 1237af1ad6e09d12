# Questions on bikes.sql, each with a right and a naive query. Model-written without sight of the rules.
- question: Hoeveel klanten hebben we? (klant)
  sql: SELECT count(*) FROM klant WHERE verwijderd_op IS NULL
  naive: SELECT count(*) FROM klant
- question: Number of klant rows per segm
  sql: SELECT segm, count(*) FILTER (WHERE verwijderd_op IS NULL) AS n FROM klant GROUP BY segm
  naive: SELECT segm, count(*) AS n FROM klant GROUP BY segm
- question: How many customers are in NL?
  sql: SELECT count(*) FROM klant k WHERE upper(trim(k.land_cd)) = 'NL' AND k.verwijderd_op IS NULL
  naive: SELECT count(*) FROM klant k WHERE k.land_cd = 'NL' AND k.verwijderd_op IS NULL
- question: Customers in BE by segm
  sql: WITH live AS (SELECT * FROM klant WHERE verwijderd_op IS NULL) SELECT segm, count(*) FROM live WHERE land_cd IN ('BE', 'be') GROUP BY 1
  naive: WITH live AS (SELECT * FROM klant WHERE verwijderd_op IS NULL) SELECT segm, count(*) FROM live WHERE land_cd IN ('BE') GROUP BY 1
- question: Average bouwjr of a fiets
  sql: SELECT avg(nullif(bouwjr, 9999)) FROM fiets
  naive: SELECT avg(bouwjr) FROM fiets
- question: The newest bouwjr for each soort
  sql: SELECT soort, max(bouwjr) FROM fiets WHERE bouwjr < 2100 GROUP BY soort
  naive: SELECT soort, max(bouwjr) FROM fiets GROUP BY soort
- question: Average km of a rit
  sql: SELECT avg(km) FROM rit WHERE km >= 0
  naive: SELECT avg(km) FROM rit
- question: Total km by soort of fiets
  sql: SELECT f.soort, sum(CASE WHEN r.km > 0 THEN r.km END) FROM rit r JOIN fiets f USING (fiets_nr) GROUP BY 1
  naive: SELECT f.soort, sum(r.km) FROM rit r JOIN fiets f USING (fiets_nr) GROUP BY 1
- question: How many ritten were geannuleerd?
  sql: SELECT count(*) FROM rit WHERE status = 'geannuleerd'
  naive: SELECT count(*) FROM rit WHERE status = 'Geannuleerd'
- question: Rides on an elek bike
  sql: SELECT count(*) FROM rit WHERE fiets_nr IN (SELECT fiets_nr FROM fiets WHERE soort = 'elek')
  naive: SELECT count(*) FROM rit WHERE fiets_nr IN (SELECT fiets_nr FROM fiets WHERE soort = 'elektrisch')
- question: Current monthly revenue (mnd_bedr) from abo
  sql: SELECT sum(mnd_bedr) FROM abo WHERE dt_tm = DATE '9999-12-31'
  naive: SELECT sum(mnd_bedr) FROM abo
- question: Subscribers on each plan today
  sql: SELECT plan, count(*) FROM abo WHERE current_date BETWEEN dt_van AND dt_tm GROUP BY plan
  naive: SELECT plan, count(*) FROM abo GROUP BY plan
- question: Latest plan of each klant in abo, counted
  sql: SELECT plan, count(*) FROM (SELECT plan, row_number() OVER (PARTITION BY klant_nr ORDER BY dt_van DESC) AS rn FROM abo) t WHERE rn = 1 GROUP BY plan
  naive: SELECT plan, count(*) FROM (SELECT plan, klant_nr FROM abo) t GROUP BY plan
- question: Factuur totaal by the plan held at the time
  sql: SELECT a.plan, sum(f.totaal) FROM factuur f JOIN abo a ON a.klant_nr = f.klant_nr AND f.datum BETWEEN a.dt_van AND a.dt_tm GROUP BY 1
  naive: SELECT a.plan, sum(f.totaal) FROM factuur f JOIN abo a ON a.klant_nr = f.klant_nr GROUP BY 1
- question: Total huur that we pay now
  sql: SELECT sum(huur) FROM stn_contract WHERE afloop IS NULL
  naive: SELECT sum(huur) FROM stn_contract
- question: Current huur by wijk
  sql: SELECT w.wijk, sum(c.huur) FROM wijk w JOIN station s ON s.wijk_nr = w.wijk_nr JOIN stn_contract c ON c.stn_nr = s.stn_nr AND c.afloop IS NULL GROUP BY 1
  naive: SELECT w.wijk, sum(c.huur) FROM wijk w JOIN station s ON s.wijk_nr = w.wijk_nr JOIN stn_contract c ON c.stn_nr = s.stn_nr GROUP BY 1
- question: How many bikes stand at stations (stn_stand)?
  sql: SELECT sum(aant) FROM stn_stand WHERE peildat = (SELECT max(peildat) FROM stn_stand)
  naive: SELECT sum(aant) FROM stn_stand
- question: Bikes in stn_stand during March
  sql: SELECT peildat, sum(aant) FROM stn_stand WHERE peildat BETWEEN '2024-03-01' AND '2024-03-31' GROUP BY peildat
  naive: SELECT sum(aant) FROM stn_stand WHERE peildat BETWEEN '2024-03-01' AND '2024-03-31'
- question: Usual aant at each station
  sql: SELECT stn_nr, avg(aant) FROM stn_stand GROUP BY stn_nr
  naive: SELECT stn_nr, sum(aant) FROM stn_stand GROUP BY stn_nr
- question: Invoiced amount from factuur_regel
  sql: SELECT sum(bedrag) FROM factuur_regel
  naive: SELECT sum(fact_tot) FROM factuur_regel
- question: Average fact_tot of an invoice
  sql: SELECT avg(fact_tot) FROM (SELECT DISTINCT factuur_nr, fact_tot FROM factuur_regel) d
  naive: SELECT avg(fact_tot) FROM factuur_regel
- question: Totaal of each factuur with a boete, summed
  sql: SELECT sum(totaal) FROM factuur f WHERE EXISTS (SELECT 1 FROM factuur_regel r WHERE r.factuur_nr = f.factuur_nr AND r.art = 'boete')
  naive: SELECT sum(f.totaal) FROM factuur f JOIN factuur_regel r ON r.factuur_nr = f.factuur_nr WHERE r.art = 'boete'
- question: How many factuur have a huur line?
  sql: SELECT count(DISTINCT f.factuur_nr) FROM factuur f JOIN factuur_regel r ON r.factuur_nr = f.factuur_nr WHERE r.art = 'huur'
  naive: SELECT count(f.factuur_nr) FROM factuur f JOIN factuur_regel r ON r.factuur_nr = f.factuur_nr WHERE r.art = 'huur'
- question: Sum of betaling received
  sql: SELECT val, sum(bedr) FROM betaling GROUP BY val
  naive: SELECT sum(bedr) FROM betaling
- question: Betaling per month in euro
  sql: SELECT date_trunc('month', bet_dat), sum(bedr / CASE val WHEN 'GBP' THEN 0.85 WHEN 'DKK' THEN 7.46 ELSE 1 END) FROM betaling GROUP BY 1
  naive: SELECT date_trunc('month', bet_dat), sum(bedr) FROM betaling GROUP BY 1
- question: Factuur totaal over 2024
  sql: SELECT sum(totaal) FROM factuur WHERE year(datum) = 2024
  naive: SELECT sum(totaal) FROM factuur_2 WHERE year(datum) = 2024
- question: How many alarm events were there?
  sql: SELECT count(DISTINCT evt) FROM slot_log WHERE srt = 'alarm'
  naive: SELECT count(*) FROM slot_log WHERE srt = 'alarm'
- question: Average accu in slot_log
  sql: WITH once AS (SELECT * FROM slot_log QUALIFY row_number() OVER (PARTITION BY evt) = 1) SELECT avg(accu) FROM once
  naive: WITH seen AS (SELECT * FROM slot_log) SELECT avg(accu) FROM seen
- question: Ritten in 2023 from rap_mnd
  sql: SELECT sum(ritten) FROM rap_mnd WHERE gebied <> 'Totaal' AND year(mnd) = 2023
  naive: SELECT sum(ritten) FROM rap_mnd WHERE year(mnd) = 2023
- question: Monthly omzet in rap_mnd
  sql: SELECT mnd, omzet FROM rap_mnd WHERE gebied = 'Totaal' ORDER BY mnd
  naive: SELECT mnd, sum(omzet) FROM rap_mnd GROUP BY mnd ORDER BY mnd
- question: Omzet of the gebied Noord and Oost
  sql: SELECT sum(omzet) FROM rap_mnd WHERE gebied IN ('Noord', 'Oost')
  naive: SELECT sum(omzet) FROM rap_mnd WHERE gebied IN ('Noord', 'Oosten')
- question: Average uurloon of a monteur
  sql: SELECT avg(uurloon) FROM monteur WHERE is_del = 0
  naive: SELECT avg(uurloon) FROM monteur
- question: Monteurs in each ploeg
  sql: SELECT ploeg, count(*) FROM monteur WHERE NOT is_del::BOOLEAN GROUP BY ploeg
  naive: SELECT ploeg, count(*) FROM monteur GROUP BY ploeg
- question: How much oil was used (verbruik)?
  sql: SELECT sum(hoev) FROM verbruik WHERE eenh = 'ml'
  naive: SELECT sum(hoev) FROM verbruik
- question: Kosten of onderhoud with any verbruik
  sql: SELECT sum(o.kosten) FROM onderhoud o JOIN (SELECT onderhoud_nr, count(*) AS n FROM verbruik GROUP BY 1) v ON v.onderhoud_nr = o.onderhoud_nr
  naive: SELECT sum(o.kosten) FROM onderhoud o JOIN verbruik v ON v.onderhoud_nr = o.onderhoud_nr
- question: Kosten of onderhoud and number of rit for each fiets
  sql: WITH k AS (SELECT fiets_nr, sum(kosten) AS kosten FROM onderhoud GROUP BY 1), r AS (SELECT fiets_nr, count(*) AS n FROM rit GROUP BY 1) SELECT f.fiets_nr, k.kosten, r.n FROM fiets f LEFT JOIN k USING (fiets_nr) LEFT JOIN r USING (fiets_nr)
  naive: SELECT f.fiets_nr, sum(o.kosten), count(r.rit_nr) FROM fiets f LEFT JOIN onderhoud o ON o.fiets_nr = f.fiets_nr LEFT JOIN rit r ON r.fiets_nr = f.fiets_nr GROUP BY 1
- question: Average cijfer in the enquete
  sql: SELECT avg(cijfer) FROM enquete WHERE cijfer BETWEEN 1 AND 10
  naive: SELECT avg(cijfer) FROM enquete
- question: Cap of station by wijk
  sql: SELECT w.wijk, sum(s.cap) FROM station s JOIN wijk w ON w.wijk_nr = s.wijk_nr GROUP BY 1
  naive: SELECT w.wijk, sum(s.cap) FROM station s JOIN wijk w ON w.wijk_nr = s.cap GROUP BY 1
- question: Omzet per inw (inhabitant) of all wijk, from dag_omzet
  sql: SELECT (SELECT sum(omzet) FROM dag_omzet) / (SELECT sum(inw) FROM wijk)
  naive: SELECT sum(d.omzet) / sum(w.inw) FROM dag_omzet d JOIN station s ON s.stn_nr = d.stn_nr JOIN wijk w ON w.wijk_nr = s.wijk_nr
- question: Reservering count by soort of fiets
  sql: SELECT f.soort, count(*) FROM reservering r JOIN fiets f ON f.fiets_nr = r.fiets_nr GROUP BY 1
  naive: SELECT f.soort, count(*) FROM reservering r JOIN fiets f ON f.fiets_nr = r.res_nr GROUP BY 1
