package operation

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// Batch is the body of a request.
type Batch struct {
	Operations []Operation
	// MaxFailures is zero for no limit.
	MaxFailures int
}

// Request is a valid async request.
type Request struct {
	Batch
	Form             ncmpv1.Form
	Topic            string
	Keep, Completion bool
	Timeout          time.Duration
	Accept           string

	ID, CorrelationID, GatewayURL string
	// Key is the parts of the client's idempotency key, or nil.
	Key []string
}

// Idempotency is nil without a Key. The ledger stores its digests, so what goes
// into them must stay the same for the same request from one release to the next.
func (r Request) Idempotency() *ncmpv1.Idempotency {
	if r.Key == nil {
		return nil
	}
	asked := []any{r.Form, r.Topic, r.Keep, r.Completion, r.Timeout, r.Accept, r.MaxFailures}
	for _, o := range r.Operations {
		var query json.RawMessage
		if o.Query != nil {
			query = o.Query.Text
		}
		asked = append(asked, o.Write(), o.ID, o.Datastore, o.Identifier, o.Options, o.Targets, query, o.DataType, o.Data)
	}
	return &ncmpv1.Idempotency{Key: digest(fmt.Sprintf("%q", r.Key)), Fingerprint: digest(asked)}
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // it holds nothing that could fail
	return hex.EncodeToString(hash.Sum(nil))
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
	submit := &ncmpv1.SubmitRequest{
		RequestId: r.ID, Form: r.Form, Topic: r.Topic, Accept: r.Accept, Keep: r.Keep, Completion: r.Completion,
		MaxFailures: uint32(r.MaxFailures), CorrelationId: r.CorrelationID, GatewayUrl: r.GatewayURL,
	}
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
				targets[i].Resolution, targets[i].HandleId = ncmpv1.Resolution_RESOLUTION_NOT_READY, h.ID
			default:
				if _, ok := listed[h.ID]; !ok {
					listed[h.ID] = uint32(len(submit.Handles))
					submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: h.ForPlugin(), PluginUrl: h.Plugins.ForData()})
				}
				targets[i].Resolution, targets[i].Handle = ncmpv1.Resolution_RESOLUTION_READY, listed[h.ID]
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

// RequireReady refuses a single operation on a handle that is not READY, with the 500 that upstream's clients expect.
func RequireReady(h *inventory.Handle) error {
	if h.State == inventory.Ready {
		return nil
	}
	return problem.New(http.StatusInternalServerError, "State mismatch exception.", "Cm-Handle not in READY state. cm handle state is %s", h.State)
}
