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
  BUNDLE: bundle
  BRANCH: data-documentation

jobs:
  enrich:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install
        env:
          REPOSITORY: ${{ vars.REFERENCE_AGENT_REPOSITORY }}
        run: pip install "git+$REPOSITORY"

      - name: Continue from the open pull request, so that nothing is paid for twice
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git switch -C "$BRANCH"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            git merge --no-edit "origin/$BRANCH"
          fi

      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}

      - name: Enrich
        id: enrich
        continue-on-error: true # what did finish still goes into the pull request
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: >-
          reference-agent enrich --out "$BUNDLE" --max-model-calls 500 --summary "$RUNNER_TEMP/summary.md"
          --fail-on lost-key --fail-on duplicates --fail-on emptied

      - name: Lint
        id: lint
        continue-on-error: true
        run: reference-agent lint --bundle "$BUNDLE"

      - name: Open or update the pull request
        run: |
          cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
          git add -- "$BUNDLE"
          git diff --cached --quiet && exit 0
          git commit -m "Update the data documentation"
          git push --force-with-lease origin "$BRANCH"
          if [ -z "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr create --head "$BRANCH" --title "Update the data documentation" --body-file "$RUNNER_TEMP/summary.md"
          else
            gh pr comment "$BRANCH" --body-file "$RUNNER_TEMP/summary.md"
          fi

      - name: Fail if a step above did
        if: steps.enrich.outcome == 'failure' || steps.lint.outcome == 'failure'
        run: exit 1
