"""What a column's name may hint at. The shape of the data decides, except where it cannot."""

import re
from dataclasses import dataclass

from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.words import Words, words


@dataclass(frozen=True)
class WordList:
    whole: frozenset[str]
    stems: re.Pattern[str]  # long enough to be known inside a compound, such as `Einzelpreis`

    def has(self, word: str) -> bool:
        return word in self.whole or bool(self.stems.search(word))

    def occurs_in(self, words: Words) -> bool:
        return any(map(self.has, words))


def _words(whole: str, stems: str) -> WordList:
    return WordList(word_set(whole), re.compile("|".join(stems.split())))


IDENTIFIER = _words(
    "id ids key sk fk pk ref uuid guid code cd cod kod no nr nbr number nro zip plz ean isbn ид код",
    r"(?<!pa)(?<!val)(?<!vo)(?<!\bb)(?<!liqu)id$ ..key$ ..code$ ..nr$"
    " nummer$ numero$ codigo codice 番号 编号",
)
# Codes that many things share, so that none is a table's own key.
SHARED_CODES = word_set("zip plz zipcode postcode postal post")
TIME = _words(
    "t at on ts tms dt dttm tm day dat am zeit fec data dia jour heure hora when since until",
    "date time stamp epoch unix datum fecha zeitpunkt creat updat modif expir 日 时间",
)
# Large numbers that are no times.
NOT_A_TIME = _words(
    "num acct tel sn imei gtin upc iban pin seq size pop views",
    "serial phone account bytes populat hash track card",
)
DELETION = _words(
    "loekz loevm lvorm trash void voided tomb baja gone remove",
    "delet removed purged trashed discard destroyed erased archived tombston l(o|oe)sch entfernt supprim"
    " suppression borrad eliminad eliminat[oa]$ exclui exclusao apagad removid anulad cancellat[oa]$"
    " verwijder usuni smazan borttag radera slettet poistet silin torolt dihapus sakujo удал 削除 删除 삭제",
)
# Less sure: `del` may be a delivery.
SHORT_DELETION = _words(
    "del dlt dltd deld rm rmv rmvd suppr supp elim borr gel loe lkz",
    "^(is)?(del|dlt|loe|rmv)(flg|flag|fl|ind|dt|date?|ts|yn|kz|mark)$ ^isdel$",
)
# What a loader puts first in the names of its own columns, after an underscore: `_fivetran_synced`.
LOADERS = word_set("fivetran airbyte ab sdc dlt hevo peerdb rivery weld meltano sling dms dbt")
# What else stands in the name of a mark: `is_deleted`, `fecha_borrado`, `_fivetran_deleted`.
MARK_WORDS = LOADERS | word_set(
    "flag indicator marker mark marked soft logical logically record status state date time timestamp dttm"
    " datetime datum fecha data kennzeichen source esta logico logica been czas"
)
# What the columns of a version, or a table of versions, are called.
VALIDITY = _words(
    "eff current curr cur ver rev dim h hist",
    "valid effectiv gu?e?ltig vigen version revision histor ^scd snapshot latest recent aktuell",
)
STOCK = _words(
    "bal qoh soh oh hand eod eom mrr aum fte snap asof lager",
    "snapshot balance stock inventor onhand headcount outstanding backlog closing cumul bestand saldo solde"
    " stichtag existencia estoque giacenz voorraad остат 在庫 残高 库存 余额",
)
FLOW = _words(
    "in out new chg delta net adj diff rev used",
    "sold sale receive shipped issued change revenue restock stockout ^orders?$ visit click views spend usage"
    " consum umsatz verbrauch venta vente eingang ausgang zugang abgang movement",
)
# Scales on which -1 is an ordinary value.
SIGNED = _words("temp tmp tz utc lat lon", "offset floor etage temperat celsius delay sentiment elevat")
# What a second load of a row changes.
LOADING = _words("etl dw", "load ingest sync batch import insert extract")
PRICE = _words("rate rates fx", "price preis precio prix tarif kurs")
# Figures that nobody sums, so that repeating them does no harm.
NOT_ADDITIVE = _words(
    "rate rt fx tx pct pc perc ratio avg mean min max px pu prc pr unit unt each per lat lon lng long"
    " temp tmp age year yr month week day hour minute rank score index idx level lvl msrp rrp kurs tasa"
    " taxa taux prix open high low close line seq version size limit ano jahr annee",
    "price preis precio preco prezzo prijs tarif percent perc$ prozent average median latitude longitude"
    " temperat humid pressure rating factor kurs$ cambio quote$ (?<!um)satz$ unitcost capacit цена 単価",
)
MONEY = _words(
    "amt mnt imp tot fee fees tax vat net gross cost cst rev paid due sum px prc bal pay value val wert"
    " valor",
    "amount total price revenue freight shipping charge salary balance budget premium spend cents minor"
    " betrag preis summe umsatz kosten fracht wert$ gebuhr gebuehr import precio monto montant prix frais"
    " bedrag prezzo preco belopp kwota сумма 金額 金额",
)
# Words that end the name of a figure which is no money, whatever stands before: `shipping_latitude`.
NO_MONEY = word_set("latitude longitude lat lon lng weight grams percent percentage ratio")
# What every real thing has some of, so that 0 means "not measured".
NEVER_ZERO = _words(
    "bmi hgt wgt wt mass pulse poids peso taille altura",
    "height weight width diameter pressure glucose cholesterol heartrate groe?(ss|ß)e gewicht estatura",
)
# Words that end a name and say that it is some column's content, of whatever kind.
VALUE = word_set("value val wert valor valeur result reading")
COUNT = _words(
    "qty qte cnt count n nb num cant uds pcs units items days nights seats",
    "quantit menge anzahl cantidad aantal points 数量",
)
CURRENCY = _words(
    "ccy cur curr crncy cncy waers whg devise moneda moeda",
    "(?<!con)currenc(y|ies) w(a|ae)hrung valuta divisa",
)
UNIT = _words("uom meins", "unitofmeasure ma(ss|ß)einheit mengeneinheit")
UNIT_AMONG_OTHERS = _words("unit units um un me", "einheit unidad unite$ unita$ eenheid")  # or a department
CONVERTED = _words("base home hw", "reporting convert normali[sz] functional hauswa")
OLD = _words(
    "bak bk bkp bck old copy cpy tmp temp dup orig prev pre legacy alt kopie copia copie ancien snap zz",
    "backup archiv deprecat obsolet sicherung respaldo sauvegarde snapshot export restore",
)
TOTAL = _words(
    "all any sum ttl tot alle tous tout toutes todos todas todo tutti overall",
    "total gesamt summe totaal ensemble итого всего 合計 合计 总计",
)

CURRENCIES = word_set(
    "aed ars aud bdt bgn bhd bob brl btc cad chf clp cny cop crc czk dkk dop dzd egp eth eur gbp gel ghs"
    " gtq hkd hrk huf idr ils inr isk jod jpy kes krw kwd kzt lkr mad mxn myr ngn nok nzd omr pen php pkr"
    " pln pyg qar rmb ron rsd rub sar sek sgd thb tnd try twd tzs uah ugx usd uyu vnd xaf xof zar $ € £ ¥"
    " cent cents dollar dollars euro euros pence"
)
UNITS = word_set(
    "kg mg mcg ug µg lb lbs oz ton tons tonne tonnes gram grams kilogram kilograms pound pounds ounce"
    " ounces ml cl dl hl gal ltr litre litres liter liters gallon gallons m3 m³ ft3 bbl mm cm km mi ft yd"
    " inch inches mile miles meter meters metre metres feet m2 m² sqft sqm ha acre acres ms sec secs min"
    " mins hr hrs seconds minutes hours days wh kwh mwh gwh kw mw kj mj gj kcal btu therm therms kb mb gb"
    " tb bytes °c °f degc degf celsius fahrenheit kelvin pa kpa hpa bar psi mph kph kmh mmol umol µmol mol"
    " iu ppm ppb"
)
# These are units only beside one of the above: alone they may be sizes or grades.
SHORT_UNITS = word_set(
    "g t l m s h d c f k w in st ea pc pcs stk each box bx pack pk case cs pallet pal dozen dz unit units"
    " piece pieces %"
)


def is_a_loaders(column: str) -> bool:
    """Whether a loader wrote the column as its own record of a row, as `_sdc_batched_at`."""
    said = words(column)
    is_named = not LOADERS.isdisjoint(said[:1]) or LOADING.occurs_in(said)
    return (column.startswith("_") and is_named) or said[:1] == ("dbt",)
