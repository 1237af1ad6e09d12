# Copy to .github/workflows/ in the repository that holds the bundle and reference-agent.toml,
# which names the source. samples/README.md lists the variables.
name: Update the data documentation

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write
  id-token: write

concurrency: data-documentation

env:
  BRANCH: data-documentation

jobs:
  enrich:
    runs-on: ubuntu-latest
    timeout-minutes: 150 # more than its steps have, since a job that times out is cancelled
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Read the settings
        id: settings
        shell: python
        run: |
          import os, tomllib
          with open("reference-agent.toml", encoding="utf-8-sig") as file:
              settings = {key.replace("_", "-"): value for key, value in tomllib.loads(file.read()).items()}
          wanted = {settings["source"], settings.get("model", "").partition("/")[0]}
          extras = ",".join(sorted(wanted & {"postgres", "mysql", "openai", "anthropic"}))
          with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as output:
              print(f"source={settings['source']}", file=output)
              print(f"package=reference-agent[{extras}]".removesuffix("[]"), file=output)
              print(f"bundle={settings.get('out', settings.get('bundle', 'bundle'))}", file=output)
              print(f"calls={settings.get('max-model-calls', 500)}", file=output)

      - name: Install
        timeout-minutes: 10
        env:
          PACKAGE: ${{ steps.settings.outputs.package }}
          REPOSITORY: ${{ vars.REFERENCE_AGENT_REPOSITORY }}
        run: pip install "$PACKAGE @ git+${REPOSITORY:?Set the variable REFERENCE_AGENT_REPOSITORY}"

      - name: Continue from the open pull request, so that nothing is paid for twice
        id: start
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git switch -C "$BRANCH"
          open=$(gh pr list --head "$BRANCH" --json number --jq '.[].number')
          if [ -n "$open" ]; then
            git merge --no-edit "origin/$BRANCH"
          fi
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

      - name: Sign in to Google Cloud, for BigQuery or Vertex AI
        if: steps.settings.outputs.source == 'bq' || vars.GOOGLE_GENAI_USE_ENTERPRISE == 'true'
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}

      - name: Enrich
        id: enrich
        timeout-minutes: 120
        continue-on-error: true # what did finish still goes into the pull request
        env:
          BUNDLE: ${{ steps.settings.outputs.bundle }}
          CALLS: ${{ steps.settings.outputs.calls }}
          PGPASSWORD: ${{ secrets.DATABASE_PASSWORD }}
          MYSQL_PWD: ${{ secrets.DATABASE_PASSWORD }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GOOGLE_GENAI_USE_ENTERPRISE: ${{ vars.GOOGLE_GENAI_USE_ENTERPRISE }}
          GOOGLE_CLOUD_LOCATION: ${{ vars.GOOGLE_CLOUD_LOCATION }}
        # With exec, the signal at the timeout reaches enrich, which cancels its queries and stops writing.
        run: >-
          exec reference-agent enrich --out "$BUNDLE" --max-model-calls "$CALLS"
          --summary "$RUNNER_TEMP/summary.md" --fail-on lost-key --fail-on duplicates --fail-on emptied
          --fail-on volume --fail-on scale --fail-on grain --fail-on weakened-join

      - name: Lint
        id: lint
        timeout-minutes: 5
        continue-on-error: true
        env:
          BUNDLE: ${{ steps.settings.outputs.bundle }}
        run: reference-agent lint --bundle "$BUNDLE"

      - name: Open or update the pull request
        if: always() && steps.start.outcome == 'success'
        env:
          BUNDLE: ${{ steps.settings.outputs.bundle }}
          START: ${{ steps.start.outputs.commit }}
          GH_TOKEN: ${{ github.token }}
        run: |
          summary="$RUNNER_TEMP/summary.md"
          if [ ! -s "$summary" ]; then
            echo "The run did not finish; the job's log says why. The next one goes on from here." > "$summary"
          fi
          cat "$summary" >> "$GITHUB_STEP_SUMMARY"
          # Not the sign-in's credentials, nor a half-written file.
          paths=("$BUNDLE" ':!gha-creds-*.json' ':!*.reference-agent-*.tmp')
          if [ -n "$(git status --porcelain -- "${paths[@]}")" ]; then
            git add -- "${paths[@]}"
            git commit -m "Update the data documentation"
          fi
          [ "$(git rev-parse HEAD)" = "$START" ] && exit 0
          if ! git push --force-with-lease origin "$BRANCH"; then
            git push origin "HEAD:refs/heads/$BRANCH-$GITHUB_RUN_ID"
            echo "::error::$BRANCH changed meanwhile. Merge $BRANCH-$GITHUB_RUN_ID into it to keep this run's work."
            exit 1
          fi
          open=$(gh pr list --head "$BRANCH" --json number --jq '.[].number')
          if [ -z "$open" ]; then
            gh pr create --head "$BRANCH" --title "Update the data documentation" --body-file "$summary"
          else
            gh pr comment "$BRANCH" --body-file "$summary"
          fi

      - name: Fail if a step above did
        if: steps.enrich.outcome != 'success' || steps.lint.outcome != 'success'
        run: exit 1
