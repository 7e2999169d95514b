// Package access finds out who calls the REST API, and what they may do.
package access

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Roles is a set of roles.
type Roles uint8

// The roles. Write includes Read, and Admin includes all.
const (
	Read Roles = 1 << iota
	Write
	Plugin
	Admin
)

var roleNames = []string{"read", "write", "plugin", "admin"}

// roleNamed returns a role with those that it includes, or none.
func roleNamed(name string) Roles {
	return map[string]Roles{"read": Read, "write": Read | Write, "plugin": Plugin, "admin": Read | Write | Plugin | Admin}[name]
}

// Names lists the roles.
func (r Roles) Names() (names []string) {
	for bit, name := range roleNames {
		if r&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Caller is an authenticated client. Nil, as without authentication or for a Kafka record, may do anything.
type Caller struct {
	name  string
	roles Roles
	// tokenRoles are those of its roles that its token gave it.
	tokenRoles Roles
	topics     []string
	plugins    dmi.URLPatterns
	// rate is in requests a second. Nil leaves it to the settings.
	rate *int
}

// Reader returns the caller that another of NCMP's services reads devices as.
func Reader(name string) *Caller {
	return &Caller{name: name, roles: Read}
}

type callerKey struct{}

// With returns a context that acts for a caller, in the other services too.
func With(ctx context.Context, c *Caller) context.Context {
	return service.WithClient(context.WithValue(ctx, callerKey{}, c), c.client())
}

// From may return nil.
func From(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}

func (c *Caller) client() *service.Client {
	if c == nil {
		return nil
	}
	return &service.Client{ID: c.name, Admin: c.Has(Admin), Topics: c.topics}
}

// Name is the owner of what the caller creates.
func (c *Caller) Name() string {
	return c.client().Name()
}

// Sees tells whether the caller may see and change what an owner has created. If not, it is told 404.
func (c *Caller) Sees(owner string) bool {
	return c.client().Sees(owner)
}

// Has tells whether the caller has any of some roles.
func (c *Caller) Has(roles Roles) bool {
	return c == nil || c.roles&roles != 0
}

// Roles are all that the caller has.
func (c *Caller) Roles() Roles {
	if c == nil {
		return roleNamed("admin")
	}
	return c.roles
}

// Require refuses a caller that has none of some roles.
func (c *Caller) Require(roles Roles) error {
	if c.Has(roles) {
		return nil
	}
	return problem.New(http.StatusForbidden, "The client lacks a role", "%s needs the role %s for this.", c.name, strings.Join(roles.Names(), " or "))
}

// CheckTopic refuses a topic that the caller is kept from.
func (c *Caller) CheckTopic(topic string) error {
	if err := c.client().CheckTopic(topic); err != nil {
		return problem.Of(err)
	}
	return nil
}

// SeesPrivate tells whether the caller is an admin, or the plugin that owns a handle with these URLs.
func (c *Caller) SeesPrivate(plugins inventory.Plugins) bool {
	if c.Has(Admin) {
		return true
	}
	urls := plugins.All()
	return c.Has(Plugin) && len(urls) > 0 && !slices.ContainsFunc(urls, func(url string) bool { return !c.plugins.Match(url) })
}

// Scope is the handles that the caller owns. It serves one request, and is not safe for concurrent use.
func (c *Caller) Scope() inventory.Scope {
	if c.Has(Admin) {
		return nil
	}
	// Many handles share few URLs.
	verdicts := map[inventory.Plugins]bool{}
	return func(plugins inventory.Plugins) bool {
		owns, known := verdicts[plugins]
		if !known {
			owns = c.SeesPrivate(plugins)
			verdicts[plugins] = owns
		}
		return owns
	}
}
