# Include this, and set the variables that docs/guides/gate.md lists. It needs a privileged runner.
# GitLab takes no SARIF from a job that failed, so one job scans and another decides. Only 18.11
# and later know `reports: sarif`, in their top tier: docs/guides/gate.md shows how to add it.
variables:
  SANDPROOF_DIR: sandproof
  SANDPROOF_OUT: sandproof-out

.sandproof:
  stage: test
  image: debian:12
  variables:
    GIT_SUBMODULE_STRATEGY: normal

sandproof-scan:
  extends: .sandproof
  script:
    - '"$SANDPROOF_DIR/ci/gate" scan'
  artifacts:
    paths:
      - $SANDPROOF_OUT
    reports:
      junit: $SANDPROOF_OUT/junit.xml

sandproof-gate:
  extends: .sandproof
  needs:
    - sandproof-scan
  script:
    - '"$SANDPROOF_DIR/ci/gate" decide'
