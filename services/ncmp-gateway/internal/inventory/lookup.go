package inventory

import (
	"context"
	"net/http"
	"strings"

	"example.com/ncmp/internal/problem"
)

// Resolve returns the handles that references name, by id or alternate id. It
// answers from memory, but asks the database before it reports one as missing
// or not READY, since the client may have seen more on another replica.
func (s *Store) Resolve(ctx context.Context, references []string) (Index, error) {
	index, allReady := s.mirror.resolve(references)
	if allReady {
		return index, nil
	}
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	index, _ = s.mirror.resolve(references)
	return index, nil
}

// Get is Resolve for one reference.
func (s *Store) Get(ctx context.Context, reference string) (*Handle, error) {
	if h := s.mirror.find(reference); h != nil && h.State == Ready {
		return h, nil
	}
	return s.Latest(ctx, reference)
}

// Latest is Get, with every change that any replica has made.
func (s *Store) Latest(ctx context.Context, reference string) (*Handle, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	if h := s.mirror.find(reference); h != nil {
		return h, nil
	}
	return nil, notFound(reference)
}

// Nearest is Latest for the handle that holds a managed object: the one whose
// reference is the longest prefix, in whole segments, of its distinguished name. Slashes or commas part those.
func (s *Store) Nearest(ctx context.Context, name string) (*Handle, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	if h := s.mirror.longestPrefix(name, "/,"); h != nil {
		return h, nil
	}
	if h := s.mirror.find(name); h != nil {
		return h, nil
	}
	return nil, notFound(name)
}

// Holder is Nearest for ProvMnS and data jobs, where only slashes part a name and only an alternate id counts.
// It asks memory alone, and returns nil if there is none.
func (s *Store) Holder(name string) *Handle {
	if h := s.mirror.longestPrefix(name, "/"); h != nil && h.AlternateID != "" && strings.HasPrefix(name, h.AlternateID) {
		return h
	}
	return nil
}

func (m *mirror) longestPrefix(name, separators string) *Handle {
	for prefix, _, _ := strings.Cut(name, "#"); prefix != ""; prefix = prefix[:max(0, strings.LastIndexAny(prefix, separators))] {
		if len(prefix) > maxKeyBytes {
			continue
		}
		if h := m.find(prefix); h != nil {
			return h
		}
	}
	return nil
}

// HasProducer asks memory whether some handle's data jobs are written there.
func (s *Store) HasProducer(p Producer) bool {
	s.mirror.mu.RLock()
	defer s.mirror.mu.RUnlock()
	return s.mirror.producers[p] > 0
}

// HasID asks memory alone, and takes no alternate id.
func (s *Store) HasID(id string) bool {
	h := s.mirror.find(id)
	return h != nil && h.ID == id
}

// Versions catches up, and returns a number that grows with every change, and one that does whenever a handle is removed.
func (s *Store) Versions(ctx context.Context) (lastChange, lastRemoval int64, err error) {
	err = s.CatchUp(ctx)
	at, _ := s.mirror.current()
	return at.version, at.lastRemoval, err
}

// DataPlugins are the URLs of those that some handle has.
func (s *Store) DataPlugins() []string {
	return s.mirror.pluginsInUse()
}

func notFound(reference string) error {
	return problem.New(http.StatusNotFound, "Cm handle not found", "No cm handles found with reference %s", reference)
}
