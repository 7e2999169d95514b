// Package rollout holds what a roll-out is asked to do, and the state machine that takes it there. It does no I/O.
package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/services/config-manager/internal/audit"
)

// The limits of one roll-out.
const (
	MaxDevices    = 100_000
	maxOperations = 100
	maxChecks     = 20
	// maxSpecBytes leaves out the devices and their values.
	maxSpecBytes = 1 << 20
	// maxCommentBytes leaves room for the roll-out's id in the comments of its requests.
	maxCommentBytes = 900
)

// The choices of a Spec.
const (
	onFailurePause    = "pause"
	onFailureRollback = "rollback"
	approveNone       = "none"
	approveFirst      = "first"
	approveEach       = "each"
)

// Spec is what a client has asked for, without its devices. Its tags are the API's, and a storage format.
type Spec struct {
	// It has exactly one of these three.
	Operations []Operation `json:"operations,omitempty"`
	Restore    *Restore    `json:"restore,omitempty"`
	Mend       *Mend       `json:"mend,omitempty"`

	Placeholders bool            `json:"placeholders,omitzero"`
	Confirmed    uint32          `json:"confirmed,omitzero"`
	Waves        []jsonbody.Text `json:"waves,omitempty"`
	WavesBy      string          `json:"wavesBy,omitempty"`
	Checks       []Check         `json:"checks,omitempty"`
	PerMinute    uint32          `json:"devicesPerMinute,omitzero"`
	Policy
}

// Policy is the part of a Spec that the state machine follows.
type Policy struct {
	Soak        Duration  `json:"soak,omitzero"`
	MaxFailures uint32    `json:"maxFailures"`
	OnFailure   string    `json:"onFailure"`
	Approval    string    `json:"approval"`
	StartAt     time.Time `json:"startAt,omitzero"`
	Window      Window    `json:"window,omitzero"`
	Comment     string    `json:"comment,omitempty"`
}

// Duration is written as 5m.
type Duration struct {
	time.Duration
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return jsonbody.Invalid("soak must be a duration such as 90s or 2h.")
	}
	return nil
}

// Operation is a write, in the form that a batch has.
type Operation struct {
	Name     string          `json:"operation"`
	Resource string          `json:"resourceIdentifier"`
	DataType string          `json:"dataType,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
}

// Restore picks a version of each device's history.
type Restore struct {
	Version int       `json:"version,omitzero"`
	At      time.Time `json:"at,omitzero"`
}

// Mend has an audit's rules. A client may name a baseline in their place.
type Mend struct {
	Baseline string          `json:"baseline,omitempty"`
	Rules    json.RawMessage `json:"rules,omitempty"`
	Ignore   json.RawMessage `json:"ignore,omitempty"`
}

// Checks reads the rules.
func (m Mend) Checks() (*audit.Checks, error) {
	encoded, _ := json.Marshal(m) // its members were decoded
	return audit.Parse(encoded)
}

// Check has one cps-path.
type Check struct {
	Resource     string `json:"resource,omitempty"`
	MustMatch    string `json:"mustMatch,omitempty"`
	MustNotMatch string `json:"mustNotMatch,omitempty"`
}

// Encode gives the JSON that is stored, and shown to clients.
func (s Spec) Encode() []byte {
	return plainjson.Bytes(s)
}

// PlaceholderNames is empty unless placeholders were asked for.
func (s Spec) PlaceholderNames() (names []string) {
	for _, o := range s.Operations {
		if s.Placeholders {
			names = placeholder.AppendNames(names, o.Resource+" "+string(o.Data))
		}
	}
	return names
}

// Summary says in a few words what the roll-out does.
func (s Spec) Summary() string {
	switch {
	case s.Restore != nil && s.Restore.Version > 0:
		return fmt.Sprint("restore version ", s.Restore.Version)
	case s.Restore != nil:
		return "restore as of " + s.Restore.At.Format(time.RFC3339)
	case s.Mend != nil:
		return "mend " + cmp.Or(s.Mend.Baseline, "deviations")
	case len(s.Operations) > 1:
		return fmt.Sprintf("%s %.200s and %d more", s.Operations[0].Name, s.Operations[0].Resource, len(s.Operations)-1)
	}
	return fmt.Sprintf("%s %.200s", s.Operations[0].Name, s.Operations[0].Resource)
}
