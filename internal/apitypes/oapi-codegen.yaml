package: apitypes
generate:
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  # The schemas alone, without each operation's parameters.
  include-tags: [none]
  skip-prune: true
  # A union would need oapi-codegen's runtime. Each kind of line has a type of its own.
  exclude-schemas: [ReportLine, Bytes]
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  type-mapping:
    string:
      formats:
        uuid: {type: string}
