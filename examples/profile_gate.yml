# A GitHub workflow that fails a pull request which makes a step slower, or hungrier for memory.
# Copy it to .github/workflows/ in your own repository, and change the three values under `env`.
name: Profile gate

on: pull_request

permissions:
  contents: read

env:
  # Where pip finds steplake: the path or URL of a wheel.
  STEPLAKE_WHEEL: ${{ vars.STEPLAKE_WHEEL }}
  REQUIREMENTS: requirements.txt
  # It traces twenty steps or so of your job, into the folder that it is given.
  PROFILE_SCRIPT: profile_job.py

jobs:
  diff:
    # A shared runner is noisy. Use one of your own if you can.
    runs-on: ubuntu-24.04
    defaults:
      run:
        # With this, a failure before a pipe fails the step.
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: candidate
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$STEPLAKE_WHEEL" -r "candidate/$REQUIREMENTS"
      - name: Profile each side three times, in turn, so that the machine's drift counts as noise
        run: |
          for attempt in 1 2 3; do
            for side in base candidate; do
              (cd "$side" && python "$PROFILE_SCRIPT" "$RUNNER_TEMP/$side/$attempt")
            done
          done
      - name: Compare
        run: |
          steplake diff --check --threshold 10% --format markdown "$RUNNER_TEMP/base" "$RUNNER_TEMP/candidate" |
            tee -a "$GITHUB_STEP_SUMMARY"
