// Package datajob reads ONAP's data jobs, and shares them out among data producers. It does no I/O.
package datajob

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

const (
	// maxMetadataBytes bounds what each sub-job repeats.
	maxMetadataBytes = 4 << 10
	// operationBytes is the memory for an operation beside its texts.
	operationBytes = 200
)

// Write is a job that changes managed objects on any number of devices.
type Write struct {
	ID string
	Metadata
	Operations []Operation
}

// Metadata is passed to plugins as it is.
type Metadata struct {
	Destination string `json:"destination"`
	AcceptType  string `json:"dataAcceptType"`
	ContentType string `json:"dataContentType"`
}

// Operation is one change, with the members that a plugin gets. Split sets ModuleSetTag.
type Operation struct {
	Path         string         `json:"path"`
	Op           string         `json:"op"`
	ModuleSetTag string         `json:"moduleSetTag"`
	Value        jsontext.Value `json:"value"`
	ID           jsonbody.Text  `json:"operationId"`
}

// operationList stops at its limit, before the rest takes any memory.
type operationList struct {
	limit int
	given bool
	items []Operation
}

func (l *operationList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '[' {
		return cmp.Or(err, jsonbody.Invalid("dataJobWriteRequest.data must be a JSON array."))
	}
	for l.given = true; decoder.PeekKind() != ']'; {
		if len(l.items) == l.limit {
			return problem.TooLarge("The data job has too many operations", "It takes at most %d (NCMP_MAX_TARGETS).", l.limit)
		}
		l.items = append(l.items, Operation{})
		o := &l.items[len(l.items)-1]
		if err := jsonv2.UnmarshalDecode(decoder, o); err != nil {
			return err
		}
		if o.Path == "" || o.Op == "" {
			return jsonbody.Invalid("Operation %d of the data job needs a path and an op.", len(l.items))
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// ParseWrite reads a job's body in one pass.
func ParseWrite(id string, body []byte, maxOperations int) (Write, error) {
	var written struct {
		Metadata Metadata `json:"dataJobMetadata"`
		Request  struct {
			Data operationList `json:"data"`
		} `json:"dataJobWriteRequest"`
	}
	data := &written.Request.Data
	data.limit = maxOperations
	err := jsonv2.Unmarshal(body, &written)
	m := written.Metadata
	switch refusal, refused := errors.AsType[*problem.Problem](err); {
	case refused:
		return Write{}, refusal
	case err != nil:
		return Write{}, unreadable(body, err)
	case !data.given:
		return Write{}, jsonbody.Invalid("It has no dataJobWriteRequest.data.")
	case len(id)+len(m.Destination)+len(m.AcceptType)+len(m.ContentType) > maxMetadataBytes:
		return Write{}, problem.TooLarge("The data job's metadata is too long", "With the job's id it takes at most %d bytes.", maxMetadataBytes)
	}
	return Write{id, m, data.items}, nil
}

// unreadable words a decoder's error without naming our own types.
func unreadable(body []byte, err error) error {
	if mismatch, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return jsonbody.Invalid("The value at %.200q has the wrong type.", mismatch.JSONPointer)
	}
	return cmp.Or(jsonbody.Decode(body, new(json.RawMessage)), jsonbody.Invalid("%v.", err))
}

// SubJob is the part of a job that goes to one producer, in the client's order.
type SubJob struct {
	inventory.Producer
	Operations []*Operation
}

// Split gives each operation to its handle's producer. It also returns the memory
// that the sub-jobs need, beside their copies of the job's body. One unknown path fails the job.
func (w Write) Split(holder func(path string) *inventory.Handle) (subJobs []*SubJob, memory int64, _ error) {
	byProducer := map[inventory.Producer]*SubJob{}
	for i := range w.Operations {
		o := &w.Operations[i]
		h := holder(o.Path)
		if h == nil {
			return nil, 0, problem.New(http.StatusNotFound, "No matching cm handle found using alternate ids",
				"No alternate id is a prefix of %.2000s. Nothing was sent.", o.Path)
		}
		producer := h.WriteProducer()
		if byProducer[producer] == nil {
			byProducer[producer] = &SubJob{Producer: producer}
			subJobs = append(subJobs, byProducer[producer])
		}
		o.ModuleSetTag, memory = h.ModuleSetTag, memory+operationBytes+int64(len(h.ModuleSetTag))
		byProducer[producer].Operations = append(byProducer[producer].Operations, o)
	}
	return subJobs, memory, nil
}

// Body is what a sub-job's plugin is sent.
func (w Write) Body(subJob *SubJob) ([]byte, error) {
	return jsonv2.Marshal(struct {
		Metadata
		ProducerID string       `json:"dataProducerId"`
		JobID      string       `json:"dataJobId"`
		Data       []*Operation `json:"data"`
	}{w.Metadata, subJob.ID, w.ID, subJob.Operations}, jsontext.AllowInvalidUTF8(true))
}
