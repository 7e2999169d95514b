// Package schema holds the gateway's tables: those of the inventory, and of previews.
package schema

import "embed"

// Migrations create them.
//
//go:embed migrations
var Migrations embed.FS
