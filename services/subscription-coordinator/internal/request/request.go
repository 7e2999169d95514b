// Package request reads and validates what clients ask of subscriptions, in every form that they may use.
package request

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
)

const (
	maxIDBytes   = 255
	maxPathBytes = 4096
	// Each query is run again whenever the inventory changes.
	maxQueries = 16
	// minIdleTimeout is several times the interval at which a gateway says that it has readers.
	minIdleTimeout = 10 * time.Second
)

// Form is one of ONAP's two current kinds of subscription.
type Form string

// The forms.
const (
	Merging Form = "merging"
	DataJob Form = "data-job"
)

// The response modes.
const (
	OneStep = "one-step"
	TwoStep = "two-step"
)

// Request creates or deletes a subscription.
type Request struct {
	ID     string
	Delete bool
	// Mode is empty where the client leaves it to the settings.
	Mode string
	// Client is nil for a request from Kafka, and without authentication.
	Client *service.Client `json:"-"`
	Wish
}

// Wish is what a create asks for.
type Wish struct {
	Form  Form   `json:"form"`
	Topic string `json:"topic,omitempty"`
	// Predicates belong to the merging form, Selectors and Data to a data job.
	Predicates []events.Predicate  `json:"predicates,omitempty"`
	Selectors  []string            `json:"selectors,omitempty"`
	Data       events.DataSelector `json:"data,omitzero"`
	// Queries has a targetQuery for each predicate, or is empty. The predicates' targets are then what those have chosen, if anything.
	Queries []json.RawMessage `json:"queries,omitempty"`
	// IdleTimeout ends a subscription whose changes nobody reads over HTTP, unless it is 0.
	IdleTimeout time.Duration `json:"idleTimeout,omitempty"`
}

// WithTargets returns the wish with the ids that each of its queries has chosen.
func (w Wish) WithTargets(chosen [][]string) Wish {
	w.Predicates = slices.Clone(w.Predicates)
	for i := range w.Queries {
		w.Predicates[i].Targets = chosen[i]
	}
	return w
}

// Digest is the same for two wishes that differ only in how their JSON was written.
func (w Wish) Digest() string {
	encoded, _ := json.Marshal(w.WithTargets(make([][]string, len(w.Queries)))) // strings always encode
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}

// Targets are what outcomes speak of: references to handles, or a data job's selectors. Each comes once.
func (w Wish) Targets() []string {
	names := slices.Clone(w.Selectors)
	for _, p := range w.Predicates {
		names = append(names, p.Targets...)
	}
	return distinct(names)
}

func distinct(texts []string) []string {
	seen := make(map[string]bool, len(texts))
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// Limits bound one request.
type Limits struct {
	Targets int `envconfig:"NCMP_MAX_TARGETS" default:"100000"`
	Units   int `envconfig:"NCMP_SUBSCRIPTION_MAX_UNITS" default:"200000"`
}

// LegalID tells whether a subscription can have an id.
func LegalID(id string) bool {
	return strings.TrimSpace(id) != "" && len(id) <= maxIDBytes && utf8.ValidString(id) && !strings.ContainsFunc(id, unicode.IsControl)
}

// Validate returns a *problem.Problem unless the request can be acted on.
func Validate(r Request, limits Limits) error {
	switch {
	case r.ID == "":
		return Invalid("the request has no subscription id")
	case !LegalID(r.ID):
		return Invalid("a subscription id is not blank, has at most %d bytes and holds no control character", maxIDBytes)
	case r.Mode != "" && r.Mode != OneStep && r.Mode != TwoStep:
		return Invalid("the response mode %.80q is neither %s nor %s", r.Mode, OneStep, TwoStep)
	case r.Delete:
		return nil
	case r.Form == DataJob && len(r.Selectors) == 0:
		return Invalid("dataNodeSelector holds no selector")
	case r.Form == Merging && len(r.Predicates) == 0:
		return Invalid("predicates is missing or empty")
	case len(r.Queries) > maxQueries:
		return TooLarge("the request has %d predicates with a targetQuery, and the limit is %d", len(r.Queries), maxQueries)
	case r.IdleTimeout != 0 && r.IdleTimeout < minIdleTimeout:
		return Invalid("idleTimeout is %s, and the least is %s", r.IdleTimeout, minIdleTimeout)
	}
	if err := validatePaths("dataNodeSelector", r.Selectors); err != nil {
		return err
	}
	for i, p := range r.Predicates {
		place := fmt.Sprintf("predicates[%d]", i)
		if len(p.Targets) == 0 && r.Queries == nil {
			return Invalid("%s.targetFilter is missing or empty, and there is no targetQuery", place)
		}
		if err := validateScope(place, p.Scope); err != nil {
			return err
		}
	}
	return limits.Check(r.Wish)
}

// Check returns a *problem.Problem for a wish that is too large.
func (l Limits) Check(w Wish) error {
	units := len(w.Selectors)
	for _, p := range w.Predicates {
		units += len(p.Targets) * len(p.Scope.Paths)
	}
	if units > l.Units {
		return TooLarge("the request has %d pairs of target and path, and NCMP_SUBSCRIPTION_MAX_UNITS is %d", units, l.Units)
	}
	if targets := len(w.Targets()); targets > l.Targets && w.Queries != nil { // a search stops just past the limit
		return TooLarge("targetQuery chooses more devices than NCMP_MAX_TARGETS, which is %d", l.Targets)
	} else if targets > l.Targets {
		return TooLarge("the request has %d targets, and NCMP_MAX_TARGETS is %d", targets, l.Targets)
	}
	return nil
}

func validateScope(place string, scope events.Scope) error {
	switch {
	case scope.Datastore != dmi.Running && scope.Datastore != dmi.Operational:
		return Invalid("%s.scopeFilter.datastore is %.80q, not %s or %s", place, scope.Datastore, dmi.Running, dmi.Operational)
	case len(scope.Paths) == 0:
		return Invalid(`%s.scopeFilter.xpathFilter is missing or empty; ["/"] is the whole device`, place)
	}
	return validatePaths(place+".scopeFilter.xpathFilter", scope.Paths)
}

func validatePaths(place string, paths []string) error {
	for _, path := range paths {
		if strings.TrimSpace(path) == "" {
			return Invalid("%s has a blank entry", place)
		}
		if len(path) > maxPathBytes {
			return TooLarge("%s has an entry of %d bytes, and the limit is %d", place, len(path), maxPathBytes)
		}
	}
	return nil
}
