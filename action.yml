name: Patchtrail
description: Fix an issue with a pull request that carries its own proof, or check and review a pull request.
inputs:
  model:
    description: The model, such as openai:NAME. Without one, a pull request is only checked.
    default: ""
  budget:
    description: The dollars after which a run makes no model call.
    default: "5"
  token:
    description: The token for GitHub. Other workflows run on a pull request only if an App's or a person's opened it.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Require write access
      # GitHub itself keeps secrets from the `pull_request` event of someone who has none.
      if: github.event_name != 'pull_request'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
      run: |
        # `gh` would send an Enterprise Server's token to github.com.
        url="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$GITHUB_ACTOR/permission"
        answer=$(curl --fail --silent --show-error --globoff --header @- "$url" <<END
        Authorization: Bearer $GH_TOKEN
        Accept: application/vnd.github+json
        X-GitHub-Api-Version: 2022-11-28
        END
        )
        grep -Eq '"permission": *"(admin|write)"' <<< "$answer" || { echo "$GITHUB_ACTOR has no write access."; exit 1; }
    - name: Install Patchtrail
      shell: bash
      run: |
        pipx install "$GITHUB_ACTION_PATH"
        # The sandbox needs user namespaces, which Ubuntu 24.04 restricts.
        if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi
    - name: Run Patchtrail
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PATCHTRAIL_MODEL: ${{ inputs.model }}
        BUDGET: ${{ inputs.budget }}
        ISSUE_URL: ${{ github.event.issue.html_url }}
        PULL_URL: ${{ github.event.pull_request.html_url || github.event.issue.pull_request.html_url }}
        # Such a job has no secrets, and its token can only read.
        IS_RESTRICTED: >-
          ${{ github.event_name == 'pull_request' &&
          (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
      run: |
        out="$RUNNER_TEMP/patchtrail"
        if [ -z "$PULL_URL" ]; then
          patchtrail fix "${ISSUE_URL:?The event is about no issue or pull request.}" --pr --budget "$BUDGET" --out "$out" ||
            [ $? = 4 ]  # An answer is a good ending too.
        elif [ "$IS_RESTRICTED" = true ]; then
          patchtrail check "$PULL_URL"
        elif [ -z "$PATCHTRAIL_MODEL" ]; then
          patchtrail check "$PULL_URL" --post
        else
          patchtrail review "$PULL_URL" --post --budget "$BUDGET" --out "$out"
        fi
    - uses: actions/upload-artifact@v6
      if: always()
      with:
        name: patchtrail-${{ github.job }}
        path: ${{ runner.temp }}/patchtrail
        if-no-files-found: ignore
        overwrite: true
