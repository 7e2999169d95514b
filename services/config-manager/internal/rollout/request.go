package rollout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang/apipath"
	"example.com/ncmp/services/config-manager/internal/change"
)

// Targets choose devices as those of a batch do.
type Targets struct {
	IDs   jsonbody.List[jsonbody.Text] `json:"targetIds"`
	Query json.RawMessage              `json:"targetQuery"`
}

// Given tells whether there are any.
func (t Targets) Given() bool {
	return !jsonbody.IsAbsent(t.IDs.RawMessage) || !jsonbody.IsAbsent(t.Query)
}

func (t Targets) validateChoice() error {
	if !jsonbody.IsAbsent(t.IDs.RawMessage) && !jsonbody.IsAbsent(t.Query) {
		return jsonbody.Invalid("Give targetIds or targetQuery, not both.")
	}
	return nil
}

// Request is the body that makes a roll-out.
type Request struct {
	Spec
	Targets
	// Values fill placeholders, by the device's id or alternate id.
	Values map[string]map[string]*jsonbody.Text `json:"values"`
	// TargetsOf has each operation's own, which may be none.
	TargetsOf []Targets `json:"-"`
}

// ParseRequest takes no unknown member, since a misspelt restraint would be none. It fails with a *problem.Problem.
func ParseRequest(body []byte) (*Request, error) {
	var nested struct {
		Operations    jsonbody.List[writtenOperation]
		Checks        jsonbody.List[Check]
		Restore, Mend json.RawMessage
	}
	r := &Request{}
	if err := cmp.Or(
		jsonbody.Decode(body, &nested),
		jsonbody.OnlyMembers(body, "operations", "restore", "mend", "targetIds", "targetQuery", "placeholders", "values", "confirmed", "waves", "wavesBy",
			"checks", "devicesPerMinute", "soak", "maxFailures", "onFailure", "approval", "startAt", "window", "comment"),
		jsonbody.OnlyMembers(nested.Restore, "version", "at"), jsonbody.OnlyMembers(nested.Mend, "baseline", "rules", "ignore"),
		nested.Operations.EachWithText("operations", r.addTargetsOf), nested.Checks.EachWithText("checks", validateCheck),
	); err != nil {
		return nil, err
	}
	if err := jsonbody.Decode(body, r); problem.Of(err) != nil {
		return nil, err
	} else if err != nil {
		return nil, jsonbody.Invalid("startAt and at must be times such as 2026-03-01T10:15:00Z.")
	}
	r.MaxFailures, r.OnFailure, r.Approval = max(1, r.MaxFailures), cmp.Or(r.OnFailure, onFailurePause), cmp.Or(r.Approval, approveNone)
	for i := range r.Operations {
		if err := r.Operations[i].normalize(); err != nil {
			return nil, jsonbody.Invalid("Operation %d %v.", i+1, err)
		}
	}
	return r, cmp.Or(r.validateChoice(), r.validateSubject(), r.validatePolicy(), r.validateWaves())
}

type writtenOperation struct {
	Targets
	Datastore string
}

func (r *Request) addTargetsOf(o writtenOperation, text []byte) error {
	if r.TargetsOf = append(r.TargetsOf, o.Targets); len(r.TargetsOf) > maxOperations {
		return problem.TooLarge("The roll-out has too many operations", "It takes at most %d. Give devices their own values with placeholders.", maxOperations)
	}
	if o.Datastore != "" && o.Datastore != dmi.Running {
		return jsonbody.Invalid("Only %s can be written.", dmi.Running)
	}
	return cmp.Or(jsonbody.OnlyMembers(text, "operation", "operationId", "datastore", "resourceIdentifier", "dataType", "data", "targetIds", "targetQuery"), o.validateChoice())
}

func (o *Operation) normalize() error {
	// As in a batch, a string holds the body's text.
	if text := ""; json.Unmarshal(o.Data, &text) == nil {
		o.Data = json.RawMessage(text)
	}
	var compact bytes.Buffer
	_, wrongPath := apipath.Parse(o.Resource)
	switch {
	case !slices.Contains([]string{change.Create, change.Update, change.Patch, change.Delete}, o.Name):
		return errors.New("must be create, update, patch or delete")
	case strings.TrimSpace(o.Resource) == "":
		return errors.New("needs a resourceIdentifier; the root is /")
	case wrongPath != nil:
		return fmt.Errorf("has no RESTCONF path: %w", wrongPath)
	case (o.Name == change.Delete) != (len(o.Data) == 0):
		return errors.New("needs data for a create, update or patch, and takes none for a delete")
	case o.Name == change.Delete:
		return nil
	case !(dmi.Answer{ContentType: o.DataType}).IsJSON() || json.Compact(&compact, o.Data) != nil:
		return errors.New("has data that is not JSON")
	}
	o.Data = compact.Bytes()
	return nil
}

func validateCheck(c Check, text []byte) error {
	if err := jsonbody.OnlyMembers(text, "resource", "mustMatch", "mustNotMatch"); err != nil {
		return err
	}
	if (c.MustMatch == "") == (c.MustNotMatch == "") {
		return jsonbody.Invalid("A check needs exactly one of mustMatch and mustNotMatch.")
	}
	if _, err := cpspath.Parse(c.MustMatch + c.MustNotMatch); err != nil {
		return jsonbody.Invalid("The cps-path of a check is wrong %v.", err)
	}
	return nil
}

func (r *Request) validateSubject() error {
	subjects := 0
	for _, given := range []bool{len(r.Operations) > 0, r.Restore != nil, r.Mend != nil} {
		if given {
			subjects++
		}
	}
	inherits := len(r.Operations) == 0 || slices.ContainsFunc(r.TargetsOf, func(t Targets) bool { return !t.Given() })
	switch {
	case subjects != 1:
		return jsonbody.Invalid("It needs exactly one of operations, restore and mend.")
	case r.Restore != nil && (r.Restore.Version > 0) == !r.Restore.At.IsZero():
		return jsonbody.Invalid("restore needs either a version, from 1, or a time as at.")
	case r.Mend != nil && (r.Mend.Baseline == "") == (r.Mend.Rules == nil && r.Mend.Ignore == nil):
		return jsonbody.Invalid("mend needs either a baseline or rules.")
	case inherits && !r.Given() && (r.Mend == nil || r.Mend.Baseline == ""):
		return jsonbody.Invalid("Give targetIds, or a targetQuery; {} is every device.")
	case !inherits && r.Given():
		return jsonbody.Invalid("Each operation has targets of its own, so the others would be ignored.")
	case r.Placeholders && len(r.PlaceholderNames()) == 0:
		return jsonbody.Invalid("It asks for placeholders, and no operation has one such as {{name}}.")
	case len(r.Values) > 0 && !r.Placeholders:
		return jsonbody.Invalid("values needs placeholders to be true.")
	case len(r.Encode()) > maxSpecBytes:
		return problem.TooLarge("The roll-out is too large", "Without its devices and their values, it takes at most %d bytes.", maxSpecBytes)
	}
	return nil
}

func (s Spec) validatePolicy() error {
	switch {
	case len(s.Checks) > maxChecks:
		return problem.TooLarge("The roll-out has too many checks", "It takes at most %d.", maxChecks)
	case s.OnFailure != onFailurePause && s.OnFailure != onFailureRollback:
		return jsonbody.Invalid("onFailure must be pause or rollback.")
	case !slices.Contains([]string{approveNone, approveFirst, approveEach}, s.Approval):
		return jsonbody.Invalid("approval must be none, first or each.")
	case len(s.Comment) > maxCommentBytes || !utf8.ValidString(s.Comment) || strings.ContainsRune(s.Comment, 0):
		return jsonbody.Invalid("comment takes at most %d bytes of UTF-8, and no NUL.", maxCommentBytes)
	}
	return nil
}
