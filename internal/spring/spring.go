// Package spring reads booleans as ONAP does, which is built on Spring.
package spring

import (
	"slices"
	"strings"
)

// IsTrue knows the words for true.
func IsTrue(text string) bool {
	return slices.Contains([]string{"true", "on", "yes", "1"}, strings.ToLower(strings.TrimSpace(text)))
}

// IsFalse knows the words for false, and takes no word for one.
func IsFalse(text string) bool {
	return slices.Contains([]string{"false", "off", "no", "0", ""}, strings.ToLower(strings.TrimSpace(text)))
}
