"""What the web agent hands in."""

from pydantic import BaseModel, Field

from reference_agent.documents.pages.submission import ReferenceKind


class SubmittedNote(BaseModel):
    concept_id: str
    column: str = ""
    text: str
    quote: str
    values: list[str] = Field([], json_schema_extra={"maxItems": 50})
    filter: str = ""
    deprecated: bool = False
    superseded_by: str = ""


class SubmittedJoin(BaseModel):
    table: str
    columns: list[str] = Field(min_length=1, json_schema_extra={"maxItems": 4})
    to_table: str
    to_columns: list[str] = Field(min_length=1, json_schema_extra={"maxItems": 4})
    on: str = Field("", json_schema_extra={"maxLength": 600})


class SubmittedReference(BaseModel):
    kind: ReferenceKind
    title: str
    description: str
    body: str
    quote: str
    concepts: list[str] = Field([], json_schema_extra={"maxItems": 20})
    sql: str = ""
    join: SubmittedJoin | None = None
    column: str = ""
    values: list[str] = Field([], json_schema_extra={"maxItems": 50})


class SubmittedDefinition(BaseModel):
    name: str
    description: str
    quote: str
    table: str = ""
    measure: str = Field("", json_schema_extra={"maxLength": 600})
    filter: str = Field("", json_schema_extra={"maxLength": 600})
    time: str = ""
    formula: str = Field("", json_schema_extra={"maxLength": 600})


class PageSubmission(BaseModel):
    notes: list[SubmittedNote] = Field([], json_schema_extra={"maxItems": 120})
    references: list[SubmittedReference] = Field([], json_schema_extra={"maxItems": 20})
    definitions: list[SubmittedDefinition] = Field([], json_schema_extra={"maxItems": 20})
    follow: list[str] = Field([], json_schema_extra={"maxItems": 300})
