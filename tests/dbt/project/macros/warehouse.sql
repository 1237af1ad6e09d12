{# The usual arrangement: plain schema names in production, and a prefix while developing. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
  {{ custom_schema_name if target.name == "prod" else target.schema ~ "_" ~ custom_schema_name }}
{%- endmacro %}

{# These three have the names and arguments of tests in dbt_utils, which cannot be installed offline. #}
{% test expression_is_true(model, expression, column_name=none) %}
  select * from {{ model }} where not ({{ column_name or "" }} {{ expression }})
{% endtest %}

{% test unique_combination_of_columns(model, combination_of_columns) %}
  select 1 from {{ model }} group by {{ combination_of_columns | join(", ") }} having count(*) > 1
{% endtest %}

{% test accepted_range(model, column_name, min_value, max_value) %}
  select * from {{ model }} where not ({{ column_name }} between {{ min_value }} and {{ max_value }})
{% endtest %}
