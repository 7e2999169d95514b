// Package operation validates and resolves a client's data operations. It does no I/O.
package operation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const (
	cachedDatastore = "ncmp-datastore:operational"
	maxTimeout      = 24 * time.Hour
	// maxEchoedBytes bounds the texts that each result repeats.
	maxEchoedBytes = 16 << 10
)

// Operation is one operation as the client wrote it.
type Operation struct {
	Name, ID                       string
	Datastore, Identifier, Options string
	// Targets are ids or alternate ids.
	Targets []string
	// Query, if set, finds the Targets.
	Query *Query
	// DataType and Data are a write's.
	DataType string
	Data     []byte
}

// Query is a search for targets.
type Query struct {
	inventory.Query
	Text json.RawMessage
}

// Write is UNSPECIFIED for a read.
func (o Operation) Write() dmiv1.WriteOperation {
	return dmi.WriteOperation(o.Name)
}

// IsWrite tells a write from a read.
func (o Operation) IsWrite() bool {
	return o.Write() != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED
}

// Resource is what the operation reads or writes.
func (o Operation) Resource() *dmiv1.Resource {
	return &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.Identifier, Options: o.Options}
}

func checkDatastoreName(name string) error {
	if name != dmi.Running && name != dmi.Operational && name != cachedDatastore {
		return problem.Invalid(name+" is an invalid datastore name", "Use %s or %s.", dmi.Running, dmi.Operational)
	}
	return nil
}

// ValidateRead checks a single read.
func (o Operation) ValidateRead() error {
	if o.Datastore == cachedDatastore {
		return problem.New(http.StatusNotImplemented, cachedDatastore+" is not implemented",
			"This NCMP keeps no copy of device data. Read %s.", dmi.Operational)
	}
	if err := checkDatastoreName(o.Datastore); err != nil {
		return err
	}
	return o.checkLengths()
}

func (o Operation) checkLengths() error {
	if max(len(o.ID), len(o.Identifier), len(o.Options), len(o.DataType)) > maxEchoedBytes {
		return problem.TooLarge("An operation's text is too long", "operationId, resourceIdentifier, options and dataType take at most %d bytes each.", maxEchoedBytes)
	}
	return nil
}

// ValidateWrite checks where a write goes.
func (o Operation) ValidateWrite() error {
	if err := checkDatastoreName(o.Datastore); err != nil {
		return err
	}
	if o.Datastore != dmi.Running {
		return problem.Invalid(o.Datastore+" is not supported", "Only %s can be written.", dmi.Running)
	}
	return o.checkLengths()
}

// ValidateInBatch checks one operation of a batch.
func (o Operation) ValidateInBatch() error {
	isDelete := o.Write() == dmiv1.WriteOperation_WRITE_OPERATION_DELETE
	switch {
	case o.Name == "" || o.ID == "" || o.Datastore == "":
		return problem.Invalid("An operation is incomplete", "Each needs operation, operationId and datastore.")
	case !o.IsWrite() && !strings.EqualFold(o.Name, "read"):
		return problem.Invalid(o.Name+" is an invalid operation name", "Use read, create, update, patch or delete.")
	case o.Datastore == cachedDatastore:
		return problem.Invalid(o.Datastore+" datastore is not supported", "Use %s or %s.", dmi.Running, dmi.Operational)
	case !o.IsWrite():
		return o.ValidateRead()
	case strings.TrimSpace(o.Identifier) == "":
		return problem.Invalid("An operation is incomplete", "A write needs a resourceIdentifier; the root is /.")
	case isDelete && len(o.Data) > 0:
		return problem.Invalid("A delete takes no data", "It removes all of its resourceIdentifier.")
	case !isDelete && len(o.Data) == 0:
		return problem.Invalid("An operation is incomplete", "A create, update or patch needs data.")
	}
	return o.ValidateWrite()
}

// ParseTimeout reads a request's own deadline. Empty text gives zero, which means the default.
func ParseTimeout(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		return 0, problem.Invalid(fmt.Sprintf("Timeout %s is invalid", text), "Give a duration such as 90s or 2h, up to 24h.")
	}
	return timeout, nil
}
