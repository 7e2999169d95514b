package request

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"time"

	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// maxChunkBytes bounds the handles of one chunk, which go to a plugin in one message.
const maxChunkBytes = 1 << 20

// Terms are what the forwarder adds to a submitted request.
type Terms struct {
	Now            time.Time
	Timeout        time.Duration
	MaxRecordBytes int
	ChunkSize      int
}

// Plan is a request and the chunks in which it is dispatched.
type Plan struct {
	Request *Request
	// One plugin's chunks of reads are adjacent, and so are its chunks of writes.
	Chunks []Chunk
	// Bodies has the body of each operation, empty for most.
	Bodies      [][]byte
	Idempotency *ncmpv1.Idempotency
	// Handles has each handle once, if the request has SharedHandles.
	Handles []*dmiv1.Handle
	Comment string
	// Sent is the time of a request by message.
	Sent time.Time
}

// Chunk is some targets that share a ledger row and, if they are reads, a call to their plugin.
type Chunk struct {
	// Refused chunks hold the targets that need no plugin.
	Refused bool
	Writes  bool
	Plugin  string
	// Handles has one entry per target, unless the chunk is Refused.
	Handles []*dmiv1.Handle

	handleBytes int
}

// NewPlan merges repeated targets, and groups them by plugin. Each READY
// target's handle index must be in range.
func NewPlan(submit *ncmpv1.SubmitRequest, terms Terms) Plan {
	r := &Request{
		ID:             submit.GetRequestId(),
		Single:         submit.GetForm() == ncmpv1.Form_FORM_SINGLE,
		Topic:          submit.GetTopic(),
		Keep:           submit.GetKeep(),
		Completion:     submit.GetCompletion(),
		CorrelationID:  submit.GetCorrelationId(),
		GatewayURL:     submit.GetGatewayUrl(),
		MaxFailures:    int(submit.GetMaxFailures()),
		Accept:         submit.GetAccept(),
		Owner:          submit.GetOwner(),
		SealedToken:    submit.GetSealedToken(),
		Accepted:       terms.Now,
		Deadline:       terms.Now.Add(terms.Timeout),
		MaxRecordBytes: terms.MaxRecordBytes,
		Operations:     planOperations(submit.GetOperations()),
	}
	if check := submit.GetPolicyCheck(); check != nil {
		r.Policy = &PolicyCheck{check.GetSealedAuthorization()}
	}
	plan := Plan{Request: r, Idempotency: submit.GetIdempotency(), Comment: submit.GetComment(), Sent: submit.GetSent().AsTime()}
	for _, operation := range submit.GetOperations() {
		r.Expected += len(operation.GetTargets())
	}
	groups := grouping{targets: make([]Target, 0, r.Expected)}
	for i, operation := range submit.GetOperations() {
		groups.addOperation(i, r.Operations[i].IsWrite(), operation.GetTargets(), submit.GetHandles())
		plan.Bodies = append(plan.Bodies, operation.GetWrite().GetData())
	}
	if r.Expected == 0 {
		// A request without targets is answered too: by an event that lists none.
		r.Operations = []Operation{{}}
		groups.targets, groups.refused.members = []Target{{Refusal: events.Success}}, []int32{0}
	}

	order := make([]int32, 0, len(groups.targets))
	for _, g := range append([]*group{&groups.refused}, groups.plugins...) {
		plan.addChunks(g, len(order), terms.ChunkSize)
		order = append(order, g.members...)
	}
	r.Targets = packTargets(len(order), func(yield func(Target) bool) {
		for _, member := range order {
			if !yield(groups.targets[member]) {
				return
			}
		}
	})
	plan.placeHandles(submit.GetHandles())
	return plan
}

// planOperations keeps the client's ids on the wire, unless any is repeated.
func planOperations(submitted []*ncmpv1.Operation) []Operation {
	operations, ids := make([]Operation, len(submitted)), map[string]bool{}
	for i, o := range submitted {
		resource := o.GetResource()
		operations[i] = Operation{
			ID: o.GetId(), WireID: o.GetId(),
			Datastore: resource.GetDatastore(), Identifier: resource.GetIdentifier(), Options: resource.GetOptions(),
			Write: o.GetWrite().GetOperation(), DataType: o.GetWrite().GetDataType(),
		}
		if data := o.GetWrite().GetData(); len(data) > 0 {
			digest := sha256.Sum256(data)
			operations[i].DataBytes, operations[i].DataSHA256 = int64(len(data)), hex.EncodeToString(digest[:])
		}
		ids[o.GetId()] = true
	}
	if len(ids) < len(operations) {
		for i := range operations {
			operations[i].WireID = strconv.Itoa(i+1) + "-" + operations[i].ID
		}
	}
	return operations
}

type groupKey struct {
	plugin string
	writes bool
}

// A group is the reads or the writes of one plugin, or the targets that are refused.
type group struct {
	groupKey
	// members are indexes into the grouping's targets, which are too large to copy as a list grows.
	members []int32
	handles []*dmiv1.Handle
}

type grouping struct {
	targets []Target
	refused group
	plugins []*group // in order of first mention
	byKey   map[groupKey]*group
}

func (gs *grouping) addOperation(operation int, writes bool, targets []*ncmpv1.Target, handles []*ncmpv1.RoutedHandle) {
	seen, firstRefused := make(map[string]int32, len(targets)), len(gs.refused.members)
	for _, submitted := range targets {
		reference := submitted.GetReference()
		target, g := Target{Operation: operation, Name: reference}, &gs.refused
		var handle *dmiv1.Handle
		switch submitted.GetResolution() {
		case ncmpv1.Resolution_RESOLUTION_READY:
			routed := handles[submitted.GetHandle()]
			handle, g = routed.GetHandle(), gs.of(groupKey{routed.GetPluginUrl(), writes})
			if target.Name = handle.GetId(); reference == target.Name {
				target.UnnamedAlternateID = routed.GetAlternateId()
			}
		case ncmpv1.Resolution_RESOLUTION_NOT_READY:
			target.Refusal, target.NotReadyID = events.NotReady, submitted.GetHandleId()
		default:
			target.Refusal = events.NotFound
		}

		if earlier, repeated := seen[target.Name]; repeated {
			gs.targets[earlier].mention(reference)
			continue
		}
		if reference != target.Name {
			target.References = []string{reference}
		}
		index := int32(len(gs.targets))
		seen[target.Name], gs.targets = index, append(gs.targets, target)
		if g.members = append(g.members, index); handle != nil {
			g.handles = append(g.handles, handle)
		}
	}
	// Upstream lists an operation's unknown targets before those that are not ready.
	slices.SortStableFunc(gs.refused.members[firstRefused:], func(a, b int32) int { return cmp.Compare(gs.targets[a].Refusal, gs.targets[b].Refusal) })
}

func (t *Target) mention(reference string) {
	if t.References == nil {
		t.References = []string{t.Name}
	}
	t.References = append(t.References, reference)
}

func (gs *grouping) of(key groupKey) *group {
	g, ok := gs.byKey[key]
	if !ok {
		if gs.byKey == nil {
			gs.byKey = map[groupKey]*group{}
		}
		g = &group{groupKey: key}
		gs.byKey[key], gs.plugins = g, append(gs.plugins, g)
	}
	return g
}

// addChunks splits a group whose first member has the position start.
func (p *Plan) addChunks(g *group, start, size int) {
	for first, end := 0, 0; first < len(g.members); first = end {
		chunk := Chunk{Refused: g.handles == nil, Writes: g.writes, Plugin: g.plugin}
		for ; end < min(first+size, len(g.members)) && chunk.handleBytes < maxChunkBytes; end++ {
			if !chunk.Refused {
				chunk.Handles, chunk.handleBytes = g.handles[first:end+1], chunk.handleBytes+sizeOf(g.handles[end])
			}
		}
		p.Chunks, p.Request.ChunkStarts = append(p.Chunks, chunk), append(p.Request.ChunkStarts, start+first)
	}
}
