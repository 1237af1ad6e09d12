"""What five made-up warehouses call the same tables and columns. See `trap_warehouses.py`.

Each line is `role of the table: its name, then its columns' names`, in the order of `trap_warehouses.TYPES`.
"""

_SHOP = """
parties: customers customer_id segment country signed_up_on is_vip deleted_at
items: products product_id category list_price weight_kg is_fragile
events: orders order_id customer_id ordered_at status amount currency amount_usd shipped_at
lines: order_lines line_id order_id product_id quantity unit_price line_amount order_total
history: customer_tiers row_id customer_id tier valid_from valid_to
stays: rentals rental_id customer_id started_on ended_on fee
periods: invoices invoice_id customer_id period_start period_end amount
stock: inventory day product_id on_hand
flow: daily_sales day product_id units_sold unit_price
report: revenue_by_region month region revenue order_count
plain_report: visitors_by_audience month audience visitors
payments: payments payment_id order_id paid_at amount method
backup: payments_old payment_id order_id paid_at amount method
slice: payments_2019 payment_id order_id paid_at amount method
loads: refunds refund_id order_id refunded_at amount reason
survey: reviews review_id product_id rating reviewer_age answered_on
readings: fridge_checks check_id checked_at temperature trend top_price
clicks: page_views view_id viewed_at visit_day channel account_no
rates: exchange_rates day currency rate
sheet: store_sizes store staff floor_area
imports: partner_feed line_id product_code turnover height_cm tracking
"""
_CLINIC = """
parties: PAT_MST PAT_ID PAT_CLS CTRY_CD REG_DT SMKR_FLG DEL_FLG
items: DRG_MST DRG_ID DRG_CLS LST_PRC WGT_G CTRL_FLG
events: ENC ENC_ID PAT_ID ENC_TS ENC_STS CHG_AMT CCY CHG_AMT_USD DSCH_TS
lines: ENC_LN LN_ID ENC_ID DRG_ID QTY UNT_PRC LN_AMT ENC_TOT
history: PAT_CVG CVG_SK PAT_ID PLN_CD EFF_DT EXP_DT
stays: BED_STAY STAY_ID PAT_ID ADM_DT DIS_DT CST
periods: PREM_BILL BILL_ID PAT_ID FRM_DT THRU_DT AMT
stock: PHRM_D CAL_DT DRG_ID QOH
flow: DISP_D CAL_DT DRG_ID DISP_QTY UNT_PRC
report: RPT_WRD PRD WRD CHG_AMT ENC_CNT
plain_report: RPT_AGE PRD AGE_GRP VST_CNT
payments: CLM CLM_ID ENC_ID CLM_TS CLM_AMT PYR
backup: CLM_BKP CLM_ID ENC_ID CLM_TS CLM_AMT PYR
slice: CLM_ARCH CLM_ID ENC_ID CLM_TS CLM_AMT PYR
loads: RMT RMT_ID ENC_ID RMT_TS RMT_AMT RSN
survey: TRG TRG_ID DRG_ID PAIN_SCR HRT_RT FLW_DT
readings: FRZ_LOG LOG_ID LOG_TS TMP_C DRFT MAX_PRC
clicks: DEV_MSG MSG_ID RCV SVC SRC DEV_NO
rates: FX_D CAL_DT CCY FX_RT
sheet: WRD_SZ WRD BEDS SQM
imports: LAB_IMP IMP_ID DRG_CD RSLT PAT_HGT ACCN
"""
_FREIGHT = """
parties: Kunden KundeNr Gruppe Land AngelegtAm Stammkunde GeloeschtAm
items: Artikel ArtikelNr Warengruppe Listenpreis GewichtKg Gefahrgut
events: Auftraege AuftragNr KundeNr ErfasstAm Zustand Betrag Waehrung BetragEUR ZugestelltAm
lines: Positionen PositionNr AuftragNr ArtikelNr Menge Einzelpreis Wert Auftragswert
history: Konditionen LfdNr KundeNr Stufe Ab Bis
stays: Vermietungen VermietungNr KundeNr Beginn Ende Entgelt
periods: Abrechnungen AbrechnungNr KundeNr Von Bis Betrag
stock: Lager Tag ArtikelNr Menge
flow: Abgaenge Tag ArtikelNr Menge Einzelpreis
report: Gebietsbericht Monat Gebiet Umsatz Sendungen
plain_report: Spartenbericht Monat Sparte Anfragen
payments: Zahlungen ZahlungNr AuftragNr GebuchtAm Betrag Zahlweg
backup: ZahlungenSicherung ZahlungNr AuftragNr GebuchtAm Betrag Zahlweg
slice: Zahlungen2019 ZahlungNr AuftragNr GebuchtAm Betrag Zahlweg
loads: Gutschriften GutschriftNr AuftragNr ErstelltAm Betrag Grund
survey: Pruefungen PruefungNr ArtikelNr Punkte Laufzeit ErledigtAm
readings: Kuehlkette MessungNr GemessenAm Grad Tendenz Hoechstpreis
clicks: Scans ScanNr Erfassung Lieferung Quelle GeraetNr
rates: Kurse Tag Waehrung Kurs
sheet: Hallen Halle Tore Flaeche
imports: Frachtimport LfdNr ArtikelCode Strecke Gewicht Plombe
"""
_SCHOOL = """
parties: alumnos id_alumno grupo pais fec_alta becado borrado
items: cursos id_curso area precio horas en_linea
events: matriculas id_matricula id_alumno fec_matricula estado importe moneda importe_eur fec_del_pago
lines: matricula_det id_det id_matricula id_curso cant precio_unit subtotal imp_matricula
history: alumno_nivel id id_alumno nivel desde hasta
stays: prestamos id_prestamo id_alumno inicio fin cuota
periods: recibos id_recibo id_alumno desde hasta importe
stock: plazas fecha id_curso libres
flow: ventas_dia fecha id_curso uds precio_unit
report: resumen_sede mes sede ingresos altas
plain_report: resumen_publico mes publico consultas
payments: cobros id_cobro id_matricula fec_cobro importe medio
backup: cobros_20240301 id_cobro id_matricula fec_cobro importe medio
slice: cobros_2019 id_cobro id_matricula fec_cobro importe medio
loads: abonos id_abono id_matricula fec_abono importe motivo
survey: encuestas id_encuesta id_curso nota minutos fec_cierre
readings: clima id_medida momento grados tendencia precio_tope
clicks: accesos id_acceso entrada jornada canal num_tarjeta
rates: cambios fecha moneda tasa
sheet: aulas aula pupitres metros
imports: fichas id cod_curso ayuda estatura expediente
"""
_TELECOM = """
parties: t_abo abo_id seg pays dt_crea opt_in dt_suppr
items: t_off off_id fam px vol_go promo
events: t_cde cde_id abo_id ts_cde etat mnt dev mnt_eur ts_liv
lines: t_lig lig_id cde_id off_id qte pu mnt_lig mnt_cde
history: t_abo_h sk abo_id niv d1 d2
stays: t_pret pret_id abo_id d1 d2 mnt
periods: t_fac fac_id abo_id d1 d2 mnt
stock: t_parc j off_id nb
flow: t_act j off_id nb pu
report: t_agg_z per zn ca nb
plain_report: t_agg_c per cib nb
payments: t_reg reg_id cde_id ts mnt moy
backup: t_reg_2 reg_id cde_id ts mnt moy
slice: t_reg_19 reg_id cde_id ts mnt moy
loads: t_avo avo_id cde_id ts mnt mot
survey: t_enq enq_id off_id sc dur d_fin
readings: t_son son_id ts deg sens px_max
clicks: t_cdr cdr_id t0 j0 can no_sim
rates: t_chg j dev tx
sheet: t_sit sit ant surf
imports: t_imp id off_cd vol poids imsi
"""


def _read(text):
    lines = (line.replace(":", "").split() for line in text.strip().splitlines())
    return {role: (name, columns) for role, name, *columns in lines}


NAMES = {
    "shop": _read(_SHOP),
    "clinic": _read(_CLINIC),
    "freight": _read(_FREIGHT),
    "school": _read(_SCHOOL),
    "telecom": _read(_TELECOM),
}
TOTAL_LABELS = {"shop": "ALL", "clinic": "ZZ", "freight": "Gesamt", "school": None, "telecom": "00"}
