package operation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

const (
	// maxReferenceBytes is far above any handle's reference, and bounds the result that names an unknown one.
	maxReferenceBytes = 16 << 10
	// maxQueries bounds the passes over the inventory that one request costs.
	maxQueries = 100
)

type batchOperation struct {
	Name       jsonbody.Text                 `json:"operation"`
	ID         jsonbody.Text                 `json:"operationId"`
	Datastore  jsonbody.Text                 `json:"datastore"`
	Identifier jsonbody.Text                 `json:"resourceIdentifier"`
	Options    jsonbody.Text                 `json:"options"`
	Targets    *jsonbody.List[jsonbody.Text] `json:"targetIds"`
	Query      json.RawMessage               `json:"targetQuery"`
	DataType   jsonbody.Text                 `json:"dataType"`
	Data       json.RawMessage               `json:"data"`
}

// ParseBatch reads the body of a batch, and stops at the first limit that it passes. Service validates the operations.
func (l Limits) ParseBatch(body []byte) (Batch, error) {
	var written struct {
		Operations  *jsonbody.List[batchOperation] `json:"operations"`
		MaxFailures *jsonbody.Text                 `json:"maxFailures"`
	}
	if len(body) > int(l.BodyBytes) {
		return Batch{}, jsonbody.TooLarge(l.BodyBytes)
	}
	if err := jsonbody.Decode(body, &written); err != nil {
		return Batch{}, err
	}
	if written.Operations == nil {
		return Batch{}, jsonbody.Invalid("It has no operations.")
	}
	p := &batchParser{limits: l}
	if written.MaxFailures != nil {
		count, err := strconv.ParseUint(written.MaxFailures.Trimmed(), 10, 30)
		if err != nil || count == 0 {
			return Batch{}, jsonbody.Invalid("maxFailures must be a whole number from 1 up. The request stops at that many failures.")
		}
		p.MaxFailures = int(count)
	}
	// ONAP's clients only read, and may send members of their own. In a write, a misspelt name must not go unnoticed.
	if err := written.Operations.EachWithText("operations", p.add); err != nil || !p.Writes() {
		return p.Batch, err
	}
	return p.Batch, cmp.Or(jsonbody.OnlyMembers(body, "operations", "maxFailures"), p.unknownMember)
}

type batchParser struct {
	Batch
	limits           Limits
	targets, queries int
	// unknownMember is the error for the first one in any operation.
	unknownMember error
}

func (p *batchParser) add(written batchOperation, text []byte) (err error) {
	if len(p.Operations) == p.limits.Targets {
		return problem.TooLarge("Request has too many operations", "NCMP_MAX_TARGETS is %d, and bounds operations too.", p.limits.Targets)
	}
	if p.unknownMember == nil {
		p.unknownMember = jsonbody.OnlyMembers(text,
			"operation", "operationId", "datastore", "resourceIdentifier", "options", "targetIds", "targetQuery", "dataType", "data")
	}
	o := Operation{
		Name: string(written.Name), ID: string(written.ID),
		Datastore: string(written.Datastore), Identifier: string(written.Identifier), Options: string(written.Options),
	}
	if o.IsWrite() {
		o.DataType = cmp.Or(written.DataType.Trimmed(), "application/json")
		if o.Data, err = dataOf(written.Data, o.DataType); err != nil {
			return jsonbody.Invalid("The data of operation '%.100s' is a string, but holds no JSON: %v.", o.ID, err)
		}
	}
	switch hasQuery := !jsonbody.IsAbsent(written.Query); {
	case hasQuery && written.Targets != nil:
		err = jsonbody.Invalid("Operation '%.100s' has both targetIds and targetQuery.", o.ID)
	case hasQuery:
		err = p.addQuery(&o, written.Query)
	case written.Targets != nil:
		err = written.Targets.Each("targetIds", func(reference jsonbody.Text) error { return p.addTarget(&o, string(reference)) })
	case o.IsWrite():
		err = jsonbody.Invalid("Operation '%.100s' has neither targetIds nor targetQuery.", o.ID)
	}
	p.Operations = append(p.Operations, o)
	return err
}

func (p *batchParser) addTarget(o *Operation, reference string) error {
	p.targets++
	if p.targets > p.limits.Targets {
		return p.limits.tooManyTargets(*o)
	}
	if len(reference) > maxReferenceBytes {
		return problem.TooLarge(fmt.Sprintf("Operation '%.100s' has a target that is too long", o.ID), "Each takes at most %d bytes.", maxReferenceBytes)
	}
	o.Targets = append(o.Targets, reference)
	return nil
}

func (p *batchParser) addQuery(o *Operation, text json.RawMessage) error {
	p.queries++
	if p.queries > maxQueries {
		return problem.TooLarge("Request has too many target queries", "It takes at most %d.", maxQueries)
	}
	query, err := search.ParseTargets(text)
	if err == nil && o.IsWrite() {
		err = search.CheckForWrite(text)
	}
	o.Query, o.QueryText = &query, text
	return err
}

func (l Limits) tooManyTargets(o Operation) error {
	return problem.TooLarge(fmt.Sprintf("Operation '%.100s' affects too many cm handles", o.ID),
		"A request takes at most %d targets in all (NCMP_MAX_TARGETS).", l.Targets)
}

// dataOf takes a JSON value as the body, and a string as the body's text, as the API of plugins does.
func dataOf(data json.RawMessage, dataType string) ([]byte, error) {
	if jsonbody.IsAbsent(data) {
		return nil, nil
	}
	var quoted string
	if data[0] == '"' && json.Unmarshal(data, &quoted) == nil {
		if data = []byte(quoted); !(dmi.Answer{ContentType: dataType}).IsJSON() {
			return data, nil
		}
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	return compact.Bytes(), err
}
