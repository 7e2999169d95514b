// Package modules learns which YANG modules a device has, and fetches and loads them once for all devices that share them.
package modules

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

const (
	// maxSets is how many module sets stay cached. Open sessions keep theirs regardless.
	maxSets = 64
	// maxTextBytes bounds the cached texts.
	maxTextBytes = 256 << 20
	// maxModules ends a chain of imports that has no end.
	maxModules = 20_000
)

// Module is one that a device has given the text of.
type Module struct {
	Name, Revision, Namespace string
	Source                    yang.Source
}

// Catalog is safe for concurrent use. It takes a name and a revision to stand for one text, as YANG has it.
type Catalog struct {
	schemas *yang.Cache

	mu        sync.Mutex
	texts     map[yang.Dependency]text
	textBytes int
}

type text struct {
	yang   string
	header yang.Header
}

// NewCatalog returns an empty one.
func NewCatalog() *Catalog {
	return &Catalog{schemas: yang.NewCache(maxSets), texts: map[yang.Dependency]text{}}
}

// Schema returns that of a session's device.
func (c *Catalog) Schema(ctx context.Context, session *netconf.Session, capabilities []string) (*yang.Schema, error) {
	// The texts are fetched outside the cache's wait, so a device that stalls holds up none that shares its modules.
	modules, err := c.Modules(ctx, session, capabilities)
	if err != nil {
		return nil, err
	}
	key, sources := sha256.New(), make([]yang.Source, len(modules))
	for i, m := range modules {
		s := m.Source
		_, _ = fmt.Fprintf(key, "%q %q %d %q %q %t %t\n", m.Name, m.Revision, len(s.Text), s.Features, s.Deviations, s.AllFeatures, s.ImportOnly)
		sources[i] = s
	}
	var loaded bool
	schema, err := c.schemas.Get(ctx, string(key.Sum(nil)), func(context.Context) ([]yang.Source, error) {
		loaded = true
		return sources, nil
	})
	if err == nil && loaded {
		for _, rejection := range schema.Rejected() {
			zerolog.Ctx(ctx).Warn().Str("module", rejection.Module).Str("reason", rejection.Reason).Msg("a YANG module is left out")
		}
	}
	return schema, err
}

// Modules returns those that a device lists, and those that they import or include. One that it will not give is left out.
func (c *Catalog) Modules(ctx context.Context, session *netconf.Session, capabilities []string) (modules []Module, err error) {
	wanted, err := list(ctx, session, capabilities)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, m := range wanted {
		seen[m.name] = true
	}
	for len(wanted) > 0 && len(seen) <= maxModules {
		texts := make([]text, len(wanted))
		// In random order, so that devices which are new at the same time share the work.
		for _, i := range rand.Perm(len(wanted)) {
			if texts[i], err = c.fetch(ctx, session, yang.Dependency{Name: wanted[i].name, Revision: wanted[i].revision}); err != nil {
				return nil, err
			}
		}
		var unlisted []listed
		for i, m := range wanted {
			if texts[i].yang == "" {
				continue
			}
			header := texts[i].header
			source := yang.Source{Text: texts[i].yang, Features: m.features, AllFeatures: m.allFeatures, ImportOnly: m.importOnly, Deviations: m.deviations}
			modules = append(modules, Module{m.name, header.Revision, header.Namespace, source})
			for _, needed := range slices.Concat(header.Imports, header.Includes) {
				if !seen[needed.Name] {
					seen[needed.Name], unlisted = true, append(unlisted, listed{name: needed.Name, revision: needed.Revision, importOnly: true})
				}
			}
		}
		wanted = unlisted
	}
	if len(modules) == 0 {
		return nil, ErrNoModules
	}
	return modules, nil
}

// ErrNoModules is the error for a device whose data cannot be understood at all.
var ErrNoModules = errors.New("the device gives none of its YANG modules by get-schema")

// fetch gives no text for a module that the device refuses.
func (c *Catalog) fetch(ctx context.Context, session *netconf.Session, module yang.Dependency) (text, error) {
	c.mu.Lock()
	known, found := c.texts[module]
	c.mu.Unlock()
	if found {
		return known, nil
	}
	source, err := session.GetSchema(ctx, module.Name, module.Revision)
	if _, refused := errors.AsType[*netconf.RPCError](err); refused {
		zerolog.Ctx(ctx).Warn().Err(err).Str("module", module.Name).Msg("the device does not give a YANG module")
		return text{}, nil
	} else if err != nil {
		return text{}, err
	}
	header, err := yang.ReadHeader(source)
	if err != nil {
		header.Revision = module.Revision // loading will name the fault
	}
	fetched := text{source, header}
	// Without a revision, another device may mean another text.
	if module.Revision != "" && source != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.textBytes += len(source); c.textBytes > maxTextBytes {
			clear(c.texts)
			c.textBytes = len(source)
		}
		c.texts[module] = fetched
	}
	return fetched, nil
}
