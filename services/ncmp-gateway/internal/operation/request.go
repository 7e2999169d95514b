package operation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/problem"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

const (
	maxTimeout      = 24 * time.Hour
	maxCommentBytes = 1024
)

// Request is what a client asks for. In the single form it has one operation with one target.
type Request struct {
	Batch
	Options
	Form   ncmpv1.Form
	Accept string
	// Preview is set if nothing will be written, so that the role write is not needed.
	Preview bool

	ID, CorrelationID, GatewayURL string
	// Key is the parts of the client's idempotency key, or nil.
	Key []string
	// KeyAlone has a Key stand for its first request, whatever later ones hold.
	KeyAlone bool
	// Sent is the time of a request by message, and nil for any other.
	Sent *timestamppb.Timestamp
	// Unhonoured, if set, refuses a request that writes: the client has asked for a restraint that NCMP lacks.
	Unhonoured error
	// Memory holds the request's body, and takes what is built from it. Its owner releases it.
	Memory *budget.Buffer
}

// Options say how a request's results are delivered.
type Options struct {
	Async            bool
	Topic            string
	Keep, Completion bool
	// Timeout is zero for the default.
	Timeout time.Duration
	// Comment is the client's note on why it sent the request.
	Comment string

	// topicGiven tells an empty topic, which is invalid, from none.
	topicGiven bool
}

// ParseOptions reads topic, keep, completion, timeout and comment. A single operation with none of the first three is synchronous.
func ParseOptions(p *params.Set, form ncmpv1.Form) (o Options, err error) {
	o = Options{Topic: p.Values["topic"], topicGiven: p.Has("topic"), Keep: p.Flag("keep"), Completion: p.Flag("completion")}
	o.Async = form == ncmpv1.Form_FORM_BATCH || o.topicGiven || o.Keep || o.Completion
	if o.Async && (!o.Keep || o.Completion) {
		p.Required("topic")
	}
	if text := p.Values["timeout"]; o.Async && text != "" {
		o.Timeout, err = time.ParseDuration(text)
		if err != nil || o.Timeout <= 0 || o.Timeout > maxTimeout {
			err = problem.Invalid("Timeout "+text+" is invalid", "Give a duration such as 90s or 2h, up to 24h.")
		}
	}
	o.Comment = p.Values["comment"]
	if len(o.Comment) > maxCommentBytes || !utf8.ValidString(o.Comment) || strings.ContainsRune(o.Comment, 0) {
		p.Failf("comment takes at most %d bytes of UTF-8, and no NUL.", maxCommentBytes)
	}
	return o, cmp.Or(p.Err(), err)
}

// Batch is the body of a request.
type Batch struct {
	Operations []Operation
	// MaxFailures is zero for no limit.
	MaxFailures int
}

// Writes tells whether any operation is a write.
func (b Batch) Writes() bool {
	return slices.ContainsFunc(b.Operations, Operation.IsWrite)
}

// References lists every target.
func (b Batch) References() (references []string) {
	for _, o := range b.Operations {
		references = append(references, o.Targets...)
	}
	return references
}

func (b Batch) countTargets() (count int) {
	for _, o := range b.Operations {
		count += len(o.Targets)
	}
	return count
}

// Operation is one operation as the client wrote it.
type Operation struct {
	Name, ID                       string
	Datastore, Identifier, Options string
	// Targets are ids or alternate ids.
	Targets []string
	// Query, if set, finds the Targets. QueryText is its JSON.
	Query     *inventory.Query
	QueryText json.RawMessage
	// DataType and Data are a write's.
	DataType string
	Data     []byte
}

// Write is UNSPECIFIED for a read.
func (o Operation) Write() dmiv1.WriteOperation {
	return dmi.WriteOperation(o.Name)
}

// IsWrite tells a write from a read.
func (o Operation) IsWrite() bool {
	return o.Name != "read" && o.Write() != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED
}

// Resource is what the operation reads or writes.
func (o Operation) Resource() *dmiv1.Resource {
	return &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.Identifier, Options: o.Options}
}

// Idempotency is nil without a Key. The ledger stores its digests, so what goes
// into them must stay the same for the same request from one release to the next.
func (r Request) Idempotency() *ncmpv1.Idempotency {
	if r.Key == nil {
		return nil
	}
	key := digest(fmt.Sprintf("%q", r.Key))
	if r.KeyAlone {
		return &ncmpv1.Idempotency{Key: key, Fingerprint: key}
	}
	asked := []any{r.Form, r.Topic, r.Keep, r.Completion, r.Timeout, r.Accept, r.MaxFailures}
	for _, o := range r.Operations {
		asked = append(asked, o.Write(), o.ID, o.Datastore, o.Identifier, o.Options, o.Targets, o.QueryText, o.DataType, o.Data)
	}
	return &ncmpv1.Idempotency{Key: key, Fingerprint: digest(asked)}
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // it holds nothing that could fail
	return hex.EncodeToString(hash.Sum(nil))
}
