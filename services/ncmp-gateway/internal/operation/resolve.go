package operation

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// Request is a valid async request.
type Request struct {
	ID         string
	Form       ncmpv1.Form
	Topic      string
	Timeout    time.Duration
	Accept     string
	Operations []Operation
}

// References lists every target.
func (r Request) References() []string {
	var references []string
	for _, o := range r.Operations {
		references = append(references, o.Targets...)
	}
	return references
}

// Resolve says of each target what it names, given the handles of References.
func (r Request) Resolve(handles inventory.Index) *ncmpv1.SubmitRequest {
	submit := &ncmpv1.SubmitRequest{RequestId: r.ID, Form: r.Form, Topic: r.Topic, Accept: r.Accept}
	if r.Timeout > 0 {
		submit.Timeout = durationpb.New(r.Timeout)
	}
	listed := map[string]uint32{}
	for _, o := range r.Operations {
		targets := make([]*ncmpv1.Target, len(o.Targets))
		for i, reference := range o.Targets {
			targets[i] = &ncmpv1.Target{Reference: reference}
			switch h := handles[reference]; {
			case h == nil:
				targets[i].Resolution = ncmpv1.Resolution_RESOLUTION_NOT_FOUND
			case h.State != inventory.Ready:
				targets[i].Resolution = ncmpv1.Resolution_RESOLUTION_NOT_READY
			default:
				if _, ok := listed[h.ID]; !ok {
					listed[h.ID] = uint32(len(submit.Handles))
					submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: h.ForPlugin(), PluginUrl: h.Plugins.ForData()})
				}
				targets[i].Resolution, targets[i].Handle = ncmpv1.Resolution_RESOLUTION_READY, listed[h.ID]
			}
		}
		submit.Operations = append(submit.Operations, &ncmpv1.Operation{Id: o.ID, Resource: o.Resource(), Targets: targets})
	}
	return submit
}

// RequireReady refuses a single operation on a handle that is not READY, with the 500 that upstream's clients expect.
func RequireReady(h *inventory.Handle) error {
	if h.State == inventory.Ready {
		return nil
	}
	return problem.New(http.StatusInternalServerError, "State mismatch exception.", "Cm-Handle not in READY state. cm handle state is %s", h.State)
}
