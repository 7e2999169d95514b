package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/fleet"
)

// partCopies is the memory for looking into a version, in sizes of its data: its JSON, and what is made of that.
const partCopies = 3

// eachPart visits those of a version that are wanted.
func (s *Server) eachPart(ctx context.Context, a *answer, v copies.Version, wanted func(string) bool, visit func(document.Value) error) error {
	schema, err := s.Gateway.Schema(ctx, v.ModuleSet)
	if err != nil {
		return err
	}
	memory, err := s.Memory.Acquire(ctx, a.owner, partCopies*v.Bytes)
	if err != nil {
		return err
	}
	defer memory.Release()
	var names, digests []string
	for name, digest := range v.Manifest.Parts() {
		if wanted(name) {
			names, digests = append(names, name), append(digests, digest)
		}
	}
	parts, err := s.Store.Parts(ctx, digests)
	for i := 0; i < len(names) && err == nil; i++ {
		var part document.Part
		if part, err = parts.Open(names[i], digests[i]); err == nil {
			err = visit(part.In(schema))
		}
	}
	return err
}

// eachCached is eachPart for a handle's cache. It gives the answer its age.
func (s *Server) eachCached(ctx context.Context, a *answer, lookup *ncmpv1.CacheLookup, wanted func(string) bool, visit func(document.Value) error) error {
	found, err := s.Store.Copies(ctx, copies.Operational, lookup.GetHandleId())
	if err != nil || lookup.GetEmpty() || found[0].Latest.Number == 0 {
		return err
	}
	a.next.Read, a.next.Stale = timestamppb.New(found[0].Latest.ReadAt.Time()), found[0].Stale()
	return s.eachPart(ctx, a, found[0].Latest, wanted, visit)
}

// ReadCache implements ncmpv1.ConfigurationsServer.
func (s *Server) ReadCache(call *ncmpv1.ReadCacheRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		lookup, read := call.GetLookup(), s.readCachedNode
		if lookup.GetCpsPath() == "" || lookup.GetCpsPath() == "/" {
			read = s.readCachedRoot
		}
		found, err := read(ctx, a, lookup)
		if err == nil && !found {
			return problem.New(http.StatusNotFound, "DataNode not found", "The cache of %s has no container or list at %.200s.", lookup.GetHandleId(), cmp.Or(lookup.GetCpsPath(), "/"))
		}
		return cmp.Or(err, a.text("}"))
	})
}

func (s *Server) readCachedRoot(ctx context.Context, a *answer, lookup *ncmpv1.CacheLookup) (found bool, err error) {
	separator := "{"
	err = s.eachCached(ctx, a, lookup, fleet.AllParts, func(part document.Value) error {
		_, err := a.Write(part.AppendCached(appendMember([]byte(separator), part.PrefixedName(), ""), lookup.GetDescendants()))
		separator, found = ",", true
		return err
	})
	return found, err
}

func (s *Server) readCachedNode(ctx context.Context, a *answer, lookup *ncmpv1.CacheLookup) (found bool, err error) {
	path, err := parsePath(lookup.GetCpsPath())
	if err != nil || path.Anywhere || path.Ancestors != nil || path.Attribute.Text != "" ||
		slices.ContainsFunc(path.Steps, func(step cpspath.Step) bool { return strings.Contains(step.Name.Text, ":") }) {
		return false, err
	}
	query, isList := document.NewQuery(path, false), false
	err = s.eachCached(ctx, a, lookup, query.Reaches, func(part document.Value) (err error) {
		query.Each(part, func(m document.Match) bool {
			out := []byte(",")
			switch {
			case found && !isList:
				err = problem.Invalid("The path names several containers", "Give the keys of each list on the way, or use /query.")
				return false
			case !found:
				if out, isList, found = appendMember([]byte("{"), m.PrefixedName(), ""), m.IsEntry(), true; isList {
					out = append(out, '[')
				}
			}
			_, err = a.Write(m.AppendCached(out, lookup.GetDescendants()))
			return err == nil
		})
		return err
	})
	if err == nil && isList {
		err = a.text("]")
	}
	return found, err
}

// QueryCache implements ncmpv1.ConfigurationsServer.
func (s *Server) QueryCache(call *ncmpv1.QueryCacheRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		lookup := call.GetLookup()
		path, err := parsePath(lookup.GetCpsPath())
		if err != nil {
			return err
		}
		query, limit, separator := document.NewQuery(path, false), int(s.Gateway.CopyBytes), ""
		_ = a.text("[") // the next write fails too
		if err := s.eachCached(ctx, a, lookup, query.Reaches, func(part document.Value) (err error) {
			query.Each(part, func(m document.Match) bool {
				node := m.AppendDataNode([]byte(separator), lookup.GetHandleId(), lookup.GetDescendants(), limit)
				if separator = ","; len(node) > limit {
					err = problem.TooLarge("A match is too large", "With its descendants, it is larger than NCMP_CONFIG_MAX_COPY_BYTES, which is %d.", limit)
				} else {
					_, err = a.Write(node)
				}
				return err == nil
			})
			return err
		}); err != nil {
			return err
		}
		return a.text("]")
	})
}
