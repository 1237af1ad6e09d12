# Copy to .github/workflows/ in the repository that holds the dbt project, the bundle and reference-agent.toml.
# samples/README.md lists the variables.
name: Check what the change breaks

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install, with dbt in an environment of its own
        env:
          ADAPTER: ${{ vars.DBT_ADAPTER }}
          REPOSITORY: ${{ vars.REFERENCE_AGENT_REPOSITORY }}
        run: |
          pip install "reference-agent @ git+${REPOSITORY:?Set the variable REFERENCE_AGENT_REPOSITORY}"
          python -m venv "$RUNNER_TEMP/dbt"
          "$RUNNER_TEMP/dbt/bin/pip" install dbt-core "${ADAPTER:?Set the variable DBT_ADAPTER}"

      # `dbt parse` needs a profiles.yml, and no connection. If this job can reach the warehouse,
      # write `dbt compile` here: the gate then sees through macros.
      - name: Write the manifest
        run: |
          "$RUNNER_TEMP/dbt/bin/dbt" deps
          "$RUNNER_TEMP/dbt/bin/dbt" parse

      - name: Check
        run: reference-agent check --dbt target/manifest.json --summary "$RUNNER_TEMP/summary.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          IS_OURS: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          summary="$RUNNER_TEMP/summary.md"
          [ -s "$summary" ] || exit 0
          cat "$summary" >> "$GITHUB_STEP_SUMMARY"
          # A fork's token cannot write.
          if [ "$IS_OURS" = true ]; then
            gh pr comment "$NUMBER" --body-file "$summary" --edit-last --create-if-none
          fi
