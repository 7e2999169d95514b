package inventory

import (
	"net/http"
	"slices"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/events"
)

// A Scope is the handles that a caller owns, told by their plugins. Nil is all of them.
type Scope func(Plugins) bool

// Covers tells whether handles with these plugins are within the scope.
func (s Scope) Covers(plugins Plugins) bool {
	return s == nil || s(plugins)
}

// All lists the URLs that are set.
func (p Plugins) All() []string {
	return slices.DeleteFunc([]string{p.Common, p.Data, p.Model, p.DataJobsRead, p.DataJobsWrite}, func(url string) bool { return url == "" })
}

// foreign is nil unless the id is that of a handle outside the scope.
func (c *change) foreign(id string, scope Scope) *Failure {
	if h := c.byID(id); h != nil && !scope.Covers(h.Plugins) {
		return &Failure{id, events.UnknownError, "the cm handle belongs to another plugin"}
	}
	return nil
}

func notOwned(h *Handle) error {
	return problem.New(http.StatusForbidden, "The cm handle belongs to another plugin", "Only that plugin or an admin may change %s.", h.ID)
}
