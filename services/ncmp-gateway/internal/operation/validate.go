// Package operation validates and resolves a client's data operations. It does no I/O.
package operation

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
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
}

// Resource is what the operation reads.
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
	if max(len(o.ID), len(o.Identifier), len(o.Options)) > maxEchoedBytes {
		return problem.TooLarge("An operation's text is too long", "operationId, resourceIdentifier and options take at most %d bytes each.", maxEchoedBytes)
	}
	return nil
}

// ValidateWrite checks a single write.
func (o Operation) ValidateWrite() error {
	if err := checkDatastoreName(o.Datastore); err != nil || o.Datastore == dmi.Running {
		return err
	}
	return problem.Invalid(o.Datastore+" is not supported", "Only %s can be written.", dmi.Running)
}

// ValidateInBatch checks one operation of a batch.
func (o Operation) ValidateInBatch() error {
	switch {
	case o.Name == "" || o.ID == "" || o.Datastore == "":
		return problem.Invalid("An operation is incomplete", "Each needs operation, operationId and datastore.")
	case dmi.WriteOperation(o.Name) != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED:
		return problem.Invalid(strings.ToLower(o.Name)+" operation not yet supported", "A batch can only read.")
	case !strings.EqualFold(o.Name, "read"):
		return problem.Invalid(o.Name+" is an invalid operation name", "Use read.")
	case o.Datastore == cachedDatastore:
		return problem.Invalid(o.Datastore+" datastore is not supported", "Use %s or %s.", dmi.Running, dmi.Operational)
	}
	return o.ValidateRead()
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
