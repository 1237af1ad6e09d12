"""Words that schemas use in the same way whatever they are about."""

import re

from reference_agent.catalog.dialect import word_set

MARKERS = {
    **dict.fromkeys(word_set("id ids key keys sk fk pk ref uuid uuids guid uid oid identifier ид"), "id"),
    **dict.fromkeys(word_set("code codes cd cod codigo codice kod sku slug hash код コード 代码"), "code"),
    **dict.fromkeys(word_set("no nr nbr num number nummer numero nro номер 番号 编号"), "number"),
}
SPECIFIC_MARKERS = word_set("sku uid")  # unlike `id`, these say on their own what they identify
# A `row_id` says no more than an `id`.
ANY_ROW = word_set("row record rec surrogate")
# Many tables have one of these, and each means its own.
CLASSIFIERS = word_set("type status state kind level reason")
GLUED_MARKER = re.compile(
    r"(.+?)(uuid|guid|id|コード|代码|番号|编号)|(.{3,}?)(key|code|number|nummer|num|nbr|nr|no)|(id)(.{4,})"
)
ORDINARY_WORD = re.compile(
    r".*(paid|valid|liquid|fluid|hybrid|humid|solid|rapid|grid|void|acid|turkey|hockey|monkey|casino|ano|rno)"
    r"|id(ent|ea|em|io|le).*"
)

TABLE_AFFIXES = word_set(
    "dim dimension fact fct tbl tb tab table stg staging tmp raw src int ref lkp lookup lu master mst mstr"
    " header hdr base core ods dw dwh mart vw view pg data dataset csv マスタ"
)
SAME_NOUNS = {
    "people": "person",
    "children": "child",
    "men": "man",
    "women": "woman",
    "indices": "index",
    "analyses": "analysis",
    "diagnoses": "diagnosis",
    "quizzes": "quiz",
    "calendar": "date",
}

MEASURES = word_set(
    "age amount amt avg balance bytes capacity cnt cost count days discount distance duration fee height"
    " hours length max mean min minutes ms pct percent points population price qty quantity rank rate rating"
    " revenue salary sales score seconds size stars stock sum tax total units value views volume votes"
    " weight width"
)
COUNTING_PREFIXES = word_set("amount avg count cnt days has is max min n nb qty quantity sum total units")
GRADES = word_set("flag floor grade level priority severity")
PROSE = word_set("bio body comment comments content desc description message note notes remarks summary text")
# Beside an identifier, these tell its rows apart.
PERIODS = word_set("date day hour month period quarter season time timestamp week year")
STEPS = word_set("idx index line ordinal pos position rev revision round row seq sequence step version")
SEQUENCES = PERIODS | STEPS
LABELS = word_set("name title")
# Columns that are unique by accident, and are copied between tables without linking them.
CONTACT_DETAILS = LABELS | word_set("address city fax mobile password phone post postal zip")

# A role names a column after the part that a row plays, not after its table.
STAFF = word_set("employee emp staff user person member")
PEOPLE = STAFF | word_set("customer player student teacher doctor")
SUPERIOR = re.compile(r".*(manager|mgr|supervisor|boss|reports ?to)")
ACTOR = re.compile(rf"{SUPERIOR.pattern}|.*( by|edby|ed ?to|rep|assignee|author|owner)")
MAYBE_ACTOR = re.compile(r".*(er|or|ee|ant|ian|ist|head|lead)")
SAME_TABLE_ROLE = re.compile(r"parent.*|.*parent|prev|previous|next|root|.*reply ?to")
