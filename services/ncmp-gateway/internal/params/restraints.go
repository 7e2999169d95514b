package params

import (
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/internal/problem"
)

// restraint matches the names by which other APIs are asked to change nothing, or to undo a change.
var restraint = regexp.MustCompile(`(?i)^(x-)?(dry[-_]?run|validate[-_]?only|check[-_]?(only|mode)|test[-_]?only|what[-_]?if|noop|preview|simulate|confirmed)$`)

// RefuseRestraint returns a problem if a parameter, header or attribute asks for one. Other unknown names
// are ignored, as old clients need, but ignoring one of these would change what its sender meant to leave alone.
func RefuseRestraint(name, value string) error {
	if !restraint.MatchString(name) || slices.Contains([]string{"false", "off", "no", "0"}, strings.ToLower(strings.TrimSpace(value))) {
		return nil
	}
	return problem.Invalid(name+" is not supported",
		"Nothing was done. To try a request without its effect, run it as a preview, or give a write options=(validate-only=true).")
}
