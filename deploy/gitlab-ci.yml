# Jobs to include in a project's .gitlab-ci.yml. docs/forges.md says which variables they need.

.patchtrail:
  image: python:3.13
  needs: []
  variables:
    PATCHTRAIL_FORGE: gitlab
    GIT_DEPTH: "0"
  before_script:
    - python3 -I -m venv /opt/patchtrail
    - /opt/patchtrail/bin/pip install --quiet "${PATCHTRAIL_SOURCE:?Set it to where pip finds Patchtrail.}"
    - ln -s /opt/patchtrail/bin/patchtrail /usr/local/bin/
  artifacts:
    when: always
    paths: [patchtrail-out/]

patchtrail-review:
  extends: .patchtrail
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      url="$CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID"
      if [ -z "${GITLAB_TOKEN:-}" ]; then
        # A fork's pipeline has none of the project's variables.
        patchtrail check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      elif [ -z "${PATCHTRAIL_MODEL:-}" ]; then
        patchtrail check "$url" --post
      else
        patchtrail review "$url" --post --budget "${PATCHTRAIL_BUDGET_USD:-5}" --out patchtrail-out
      fi

# An issue starts no pipeline on GitLab. Run one with ISSUE_TO_FIX set to the issue's number.
patchtrail-fix:
  extends: .patchtrail
  timeout: 130 minutes
  resource_group: patchtrail-$ISSUE_TO_FIX
  rules:
    - if: $ISSUE_TO_FIX && $CI_PIPELINE_SOURCE != "merge_request_event"
  script:
    - |
      url="$CI_PROJECT_URL/-/issues/$ISSUE_TO_FIX"
      # An answer, which exits with 4, is a good ending too.
      patchtrail fix "$url" --pr --budget "${PATCHTRAIL_BUDGET_USD:-5}" --out patchtrail-out || [ $? = 4 ]
