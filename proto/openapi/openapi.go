// Package openapi holds the description of NCMP's REST API.
package openapi

import _ "embed"

// YAML is the OpenAPI document. Tests hold the gateway's routes and every answer against it.
//
//go:embed ncmp.yaml
var YAML string
