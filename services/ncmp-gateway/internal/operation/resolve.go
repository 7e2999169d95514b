package operation

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// memoryTimeout lets large requests that come together take turns.
const memoryTimeout = 30 * time.Second

// Finder is the part of the inventory that resolves targets. A preview may mock it.
type Finder interface {
	Search(context.Context, inventory.Query, inventory.Page) ([]*inventory.Handle, error)
	Resolve(ctx context.Context, references []string) (inventory.Index, error)
}

// Resolve looks up the targets of a request that has passed Check, and returns it as the forwarder takes it.
func (s *Service) Resolve(ctx context.Context, r Request, finder Finder) (*ncmpv1.SubmitRequest, error) {
	matches, err := s.search(ctx, r, finder)
	if err != nil {
		return nil, err
	}
	handles, err := s.findNamed(ctx, r, finder)
	if err != nil {
		return nil, err
	}
	// A tiny query can match the whole fleet, so nothing is built from its matches until there is memory for that.
	if r.Memory.Grow(ctx, r.cost(handles, matches), memoryTimeout) != nil {
		return nil, problem.NoMemory()
	}
	r.addMatches(handles, matches)
	submit := r.route(handles, s.policyCheck(ctx, r))
	submit.Owner, submit.SealedToken = access.From(ctx).Name(), s.PluginCalls.SealToken(ctx, r.ID)
	return submit, nil
}

// search returns the handles that match each query now, by the number of its operation.
func (s *Service) search(ctx context.Context, r Request, finder Finder) (matches map[int][]*inventory.Handle, err error) {
	matches, remaining := map[int][]*inventory.Handle{}, s.Limits.Targets-r.countTargets()
	for i, o := range r.Operations {
		if o.Query == nil {
			continue
		}
		if matches[i], err = finder.Search(ctx, *o.Query, inventory.Page{Limit: remaining + 1}); err != nil {
			return nil, err
		}
		matched := len(matches[i])
		if remaining -= matched; remaining < 0 {
			return nil, s.Limits.tooManyTargets(o)
		}
		trace.Of(ctx, preview.Resolve).Info("queries", func() any { return map[string]any{"operationId": o.ID, "matched": matched} })
	}
	return matches, nil
}

// findNamed looks up the targets that the client has listed.
func (s *Service) findNamed(ctx context.Context, r Request, finder Finder) (inventory.Index, error) {
	if r.Form != ncmpv1.Form_FORM_SINGLE {
		return finder.Resolve(ctx, r.References())
	}
	reference := r.Operations[0].Targets[0]
	h, err := s.Inventory.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	return inventory.Index{reference: h}, requireReady(h)
}

// addMatches makes the matches of each query the targets of its operation, and adds them to handles.
func (r Request) addMatches(handles inventory.Index, matches map[int][]*inventory.Handle) {
	for i, found := range matches {
		r.Operations[i].Targets = make([]string, len(found))
		for j, h := range found {
			r.Operations[i].Targets[j], handles[h.ID] = h.ID, h
		}
	}
}

// requireReady gives a single operation the 500 that ONAP's clients expect.
func requireReady(h *inventory.Handle) error {
	if h.State != inventory.Ready {
		return problem.New(http.StatusInternalServerError, "State mismatch exception.", "Cm-Handle not in READY state. cm handle state is %s", h.State)
	}
	return nil
}

// cost is the memory that the request will take once it is routed, beside its body.
func (r Request) cost(named inventory.Index, matches map[int][]*inventory.Handle) int64 {
	matched := slices.Concat(slices.Collect(maps.Values(matches))...)
	bytes, targets := 0, r.countTargets()+len(matched)
	count := func(h *inventory.Handle) { bytes += len(h.ID) + len(h.AlternateID) + len(h.Private) }
	for _, h := range named {
		count(h)
	}
	// A handle is sent once, however many queries match it. Sorting finds repeats in less memory than a map would.
	slices.SortFunc(matched, func(a, b *inventory.Handle) int { return cmp.Compare(a.Serial, b.Serial) })
	for _, h := range slices.Compact(matched) {
		count(h)
	}
	return budget.SubmitCost(bytes, targets)
}

// route says of each target which handle it names, and lists each READY handle once, with its plugin.
func (r Request) route(handles inventory.Index, check *ncmpv1.PolicyCheck) *ncmpv1.SubmitRequest {
	submit := &ncmpv1.SubmitRequest{
		RequestId: r.ID, Form: r.Form, Topic: r.Topic, Accept: r.Accept, Keep: r.Keep, Completion: r.Completion,
		MaxFailures: uint32(r.MaxFailures), CorrelationId: r.CorrelationID, GatewayUrl: r.GatewayURL, Comment: r.Comment, Sent: r.Sent,
		PolicyCheck: check, Handles: make([]*ncmpv1.RoutedHandle, 0, len(handles)),
	}
	if r.Timeout > 0 {
		submit.Timeout = durationpb.New(r.Timeout)
	}
	listed := make(map[string]uint32, len(handles))
	for _, o := range r.Operations {
		targets := make([]*ncmpv1.Target, len(o.Targets))
		for i, reference := range o.Targets {
			targets[i] = &ncmpv1.Target{Reference: reference}
			switch h := handles[reference]; {
			case h == nil:
				targets[i].Resolution = ncmpv1.Resolution_RESOLUTION_NOT_FOUND
			case h.State != inventory.Ready:
				targets[i].Resolution, targets[i].HandleId = ncmpv1.Resolution_RESOLUTION_NOT_READY, h.ID
			default:
				index, isListed := listed[h.ID]
				if !isListed {
					index = uint32(len(submit.Handles))
					listed[h.ID] = index
					submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: h.ForPlugin(), PluginUrl: h.Plugins.ForData()})
				}
				if reference == h.ID && r.needsAlternateID(h, check) {
					submit.Handles[index].AlternateId = h.AlternateID
				}
				targets[i].Resolution, targets[i].Handle = ncmpv1.Resolution_RESOLUTION_READY, index
			}
		}
		resolved := &ncmpv1.Operation{Id: o.ID, Resource: o.Resource(), Targets: targets}
		if o.IsWrite() {
			resolved.Write = &ncmpv1.Write{Operation: o.Write(), DataType: o.DataType, Data: o.Data}
		}
		submit.Operations = append(submit.Operations, resolved)
	}
	return submit
}

// needsAlternateID is false where it can be, since the ledger stores that id with each target.
func (r Request) needsAlternateID(h *inventory.Handle, check *ncmpv1.PolicyCheck) bool {
	return check != nil || r.Form == ncmpv1.Form_FORM_BATCH && dmi.IsREST(h.Plugins.ForData())
}
