version: v2
modules:
  - path: .
lint:
  use: [STANDARD, COMMENTS]
  # Services are named for what they hold: Dmi, Requests.
  except: [SERVICE_SUFFIX]
  # Only the contract for vendors needs a comment on everything.
  ignore_only:
    COMMENTS: [ncmp]
breaking:
  use: [FILE]
