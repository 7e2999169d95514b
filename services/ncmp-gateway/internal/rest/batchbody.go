package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const (
	// maxReferenceBytes is far above any handle's reference, and bounds the result that names an unknown one.
	maxReferenceBytes = 16 << 10
	// maxQueries bounds the passes over the inventory that one request costs.
	maxQueries = 100
)

type batchOperation struct {
	Name       text            `json:"operation"`
	ID         text            `json:"operationId"`
	Datastore  text            `json:"datastore"`
	Identifier text            `json:"resourceIdentifier"`
	Options    text            `json:"options"`
	Targets    *list[text]     `json:"targetIds"`
	Query      json.RawMessage `json:"targetQuery"`
	DataType   text            `json:"dataType"`
	Data       json.RawMessage `json:"data"`
}

// parseBatch returns a batch whose operations are all valid, or the first fault.
func parseBatch(body []byte, maxTargets int) (operation.Batch, error) {
	var written struct {
		Operations  *list[batchOperation] `json:"operations"`
		MaxFailures *text                 `json:"maxFailures"`
	}
	if err := decodeBody(body, &written); err != nil {
		return operation.Batch{}, err
	}
	if written.Operations == nil {
		return operation.Batch{}, unreadable("It has no operations.")
	}
	p := &batchParser{maxTargets: maxTargets}
	if written.MaxFailures != nil {
		count, err := strconv.ParseUint(written.MaxFailures.trimmed(), 10, 30)
		if p.MaxFailures = int(count); err != nil || count == 0 {
			return p.Batch, unreadable("maxFailures must be a whole number from 1 up. The request stops at that many failures.")
		}
	}
	if err := written.Operations.each("operations", p.add); err != nil || !slices.ContainsFunc(p.Operations, operation.Operation.IsWrite) {
		return p.Batch, err
	}
	return p.Batch, checkMembers(body, *written.Operations)
}

// checkMembers is for batches that write, where a misspelt name must not go
// unnoticed. Upstream's clients only read, and may send members of their own.
func checkMembers(body []byte, operations list[batchOperation]) error {
	if err := onlyMembers(body, "operations", "maxFailures"); err != nil {
		return err
	}
	return list[json.RawMessage](operations).each("operations", func(o json.RawMessage) error {
		return onlyMembers(o, "operation", "operationId", "datastore", "resourceIdentifier", "options", "targetIds", "targetQuery", "dataType", "data")
	})
}

type batchParser struct {
	operation.Batch
	maxTargets, targets, queries int
}

func (p *batchParser) add(written batchOperation) (err error) {
	if len(p.Operations) == p.maxTargets {
		return problem.TooLarge("Request has too many operations", "NCMP_MAX_TARGETS is %d, and bounds operations too.", p.maxTargets)
	}
	o := operation.Operation{
		Name: string(written.Name), ID: string(written.ID),
		Datastore: string(written.Datastore), Identifier: string(written.Identifier), Options: string(written.Options),
	}
	if o.IsWrite() {
		o.DataType = cmp.Or(written.DataType.trimmed(), "application/json")
		if o.Data, err = dataOf(written.Data, o.DataType); err != nil {
			return unreadable("The data of operation '%.100s' is a string, but holds no JSON: %v.", o.ID, err)
		}
	}
	if err := o.ValidateInBatch(); err != nil {
		return err
	}
	switch hasQuery := !isAbsent(written.Query); {
	case hasQuery && written.Targets != nil:
		err = unreadable("Operation '%s' has both targetIds and targetQuery.", o.ID)
	case hasQuery:
		o.Query, err = p.query(written.Query)
	case written.Targets != nil:
		err = written.Targets.each("targetIds", func(reference text) error { return p.addTarget(&o, string(reference)) })
	case o.IsWrite():
		err = unreadable("Operation '%s' has neither targetIds nor targetQuery.", o.ID)
	}
	p.Operations = append(p.Operations, o)
	return err
}

func (p *batchParser) addTarget(o *operation.Operation, reference string) error {
	if p.targets++; p.targets > p.maxTargets {
		return tooManyTargets(*o, p.maxTargets)
	}
	if len(reference) > maxReferenceBytes {
		return problem.TooLarge("Operation '"+o.ID+"' has a target that is too long", "Each takes at most %d bytes.", maxReferenceBytes)
	}
	o.Targets = append(o.Targets, reference)
	return nil
}

func (p *batchParser) query(search json.RawMessage) (*operation.Query, error) {
	if p.queries++; p.queries > maxQueries {
		return nil, problem.TooLarge("Request has too many target queries", "It takes at most %d.", maxQueries)
	}
	// A search ignores what it does not know, and a misspelt one would select every device.
	if err := onlyMembers(search, "cmHandleQueryParameters", "conditions"); err != nil {
		return nil, err
	}
	query, err := parseSearch(search)
	return &operation.Query{Query: query, Text: search}, err
}

func isAbsent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null"
}

// dataOf takes a JSON value as the body, and a string as the body's text, as the API of plugins does.
func dataOf(data json.RawMessage, dataType string) ([]byte, error) {
	if isAbsent(data) {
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
