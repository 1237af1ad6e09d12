"""Words that schemas use in the same way whatever they are about."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


MARKERS = {
    **dict.fromkeys(_set("id ids key keys sk fk pk ref uuid uuids guid uid oid identifier ид"), "id"),
    **dict.fromkeys(_set("code codes cd cod codigo codice kod sku slug hash код コード 代码"), "code"),
    **dict.fromkeys(_set("no nr nbr num number nummer numero nro номер 番号 编号"), "number"),
}
SPECIFIC_MARKERS = _set("sku uid")  # unlike `id`, these say on their own what they identify
# A `row_id` says no more than an `id`.
ANY_ROW = _set("row record rec surrogate")
# Many tables have one of these, and each means its own.
CLASSIFIERS = _set("type status state kind level reason")
# `old_status_id` is the same kind of status as `status_id`.
BEFORE_AND_AFTER = _set("current final from initial last new next old prev previous to")
# A `role_id` may point at `role_types` where there are no `roles`.
TABLE_DESCRIPTORS = _set("type types name names code codes info information list catalog")
GLUED_MARKER = re.compile(
    r"(.+?)(uuid|guid|id|コード|代码|番号|编号)|(.{3,}?)(key|code|number|nummer|num|nbr|nr|no)|(id)(.{4,})"
)
ORDINARY_WORD = re.compile(
    r".*(paid|valid|liquid|fluid|hybrid|humid|solid|rapid|grid|void|acid|turkey|hockey|monkey|casino|ano|rno)"
    r"|id(ent|ea|em|io|le).*"
)

TABLE_AFFIXES = _set(
    "dim dimension fact fct tbl tb tab table stg staging raw src int ref lkp lookup lu master mst mstr"
    " header hdr base core ods dw dwh mart vw view pg data dataset csv マスタ"
)
IRREGULAR_PLURALS = {
    "people": "person",
    "children": "child",
    "men": "man",
    "women": "woman",
    "mice": "mouse",
    "indices": "index",
    "matrices": "matrix",
    "vertices": "vertex",
    "criteria": "criterion",
    "analyses": "analysis",
    "diagnoses": "diagnosis",
    "quizzes": "quiz",
    "shelves": "shelf",
    "leaves": "leaf",
    "curricula": "curriculum",
    "alumni": "alumnus",
    "taxa": "taxon",
}

MEASURES = _set(
    "age amount amt avg balance bytes capacity cnt cost count days discount distance duration fee height"
    " hours length max mean min minutes ms pct percent points population price qty quantity rank rate rating"
    " revenue salary sales score seconds size stars stock sum tax total units value views volume votes"
    " weight width"
)
COUNTING_PREFIXES = _set("amount avg count cnt days has is max min n nb qty quantity sum total units")
GRADES = _set("flag floor grade level priority severity")
PROSE = _set("bio body comment comments content desc description message note notes remarks summary text")
# Beside an identifier, these tell its rows apart.
SEQUENCES = _set(
    "date day hour idx index line month ordinal period pos position quarter rev revision round row season"
    " seq sequence step time timestamp version week year"
)
# Columns that are unique by accident, and are copied between tables without linking them.
CONTACT_DETAILS = _set("address city fax mobile name password phone post postal title zip")

# Roles name a column after the part that a row plays, not after its table.
# Their tables come likeliest first.
STAFF = ("employee", "emp", "staff", "personnel", "worker", "agent", "mitarbeiter", "empleado")
USERS = ("user", "person", "member", "benutzer", "usuario", "utilisateur")
SUPERIOR = re.compile(r".*(manager|mgr|supervisor|boss|reportsto|vorgesetzter|chef|jef|responsabl)")
STAFF_ROLE = re.compile(rf"{SUPERIOR.pattern}|.*(rep|representativ|salesperson|clerk)")
USER_ROLE = re.compile(
    r".*((ed|ten|sold|sent|made|paid)bi|assignedto|assign|approver|author|buyer|creator|editor|follow|follower"
    r"|friend|moderator|owner|receiver|recipient|reporter|requester|reviewer|seller|sender)"
)
# Vaguer roles, each with the kinds of row that can play it.
ROLES = (
    (
        re.compile(r"(?<!ord)(?<!gend)(?<!ti)er$|(?<!col)or$|(ee|ant|ian|ist|\bby|head|lead|captain|coach)$"),
        _set(
            "actor artist author client contact customer doctor driver faculty guest instructor nurse parent"
            " patient physician player professor student teacher technician"
        ).union(STAFF, USERS),
    ),
    (
        re.compile(r"\b(origin|destination|dest|pickup|dropoff|departure|arrival|from|to)$"),
        _set("address airport branch city depot location place port site station stop warehouse zone"),
    ),
    (re.compile(r"\b(home|away|winner|loser|opponent)$"), _set("club player team")),
)
SAME_TABLE_ROLE = re.compile(
    r"(parent.*|.*parent|prev|previou|next|predecessor|successor|root|padr|pai|.*replyto|duplicateof|mergedinto"
    r"|replacedbi|supersededbi)"
)
PREPOSITION = re.compile(r"^(from|to) |(ed ?| )(by|to|from|of)$| ?via$")
SYNONYMS = (
    ("customer", "client", "buyer"),
    ("supplier", "vendor"),
    ("employee", "staff"),
    ("organization", "organisation"),
    ("student", "pupil"),
    ("teacher", "instructor"),
    ("vehicle", "car", "truck"),
    ("date", "calendar"),
)
