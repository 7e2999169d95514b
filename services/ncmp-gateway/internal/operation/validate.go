package operation

import (
	"cmp"
	"strings"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// CachedDatastore is config-manager's copy of a device's operational data.
	CachedDatastore = "ncmp-datastore:operational"
	// maxEchoedBytes bounds the texts that each result repeats.
	maxEchoedBytes = 16 << 10
)

// validate returns a request's first error. The forwarder checks that its topic exists.
func (r Request) validate(topics kafka.Topics) error {
	if r.topicGiven || r.Topic != "" {
		if err := problem.CheckTopic(topics, r.Topic); err != nil {
			return err
		}
	}
	if r.Writes() && r.Unhonoured != nil {
		return r.Unhonoured
	}
	for _, o := range r.Operations {
		err := o.validate()
		if r.Form == ncmpv1.Form_FORM_BATCH {
			err = cmp.Or(o.validateInBatch(), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o Operation) validate() error {
	switch {
	case o.Datastore != dmi.Running && o.Datastore != dmi.Operational && o.Datastore != CachedDatastore:
		return problem.Invalid(o.Datastore+" is an invalid datastore name", "Use %s or %s.", dmi.Running, dmi.Operational)
	case o.IsWrite() && o.Datastore != dmi.Running:
		return problem.Invalid(o.Datastore+" is not supported", "Only %s can be written.", dmi.Running)
	case o.IsWrite() && strings.TrimSpace(o.Identifier) == "":
		return problem.Invalid("An operation is incomplete", "A write needs a resourceIdentifier; the root is /.")
	case o.Datastore == CachedDatastore:
		return problem.Invalid(CachedDatastore+" is not supported for async reads", "Read it synchronously, or read %s.", dmi.Operational)
	case max(len(o.ID), len(o.Identifier), len(o.Options), len(o.DataType)) > maxEchoedBytes:
		return problem.TooLarge("An operation's text is too long",
			"operationId, resourceIdentifier, options and dataType take at most %d bytes each.", maxEchoedBytes)
	}
	return nil
}

// validateInBatch checks what, for a single operation, the route and its method make sure of.
func (o Operation) validateInBatch() error {
	isDelete := o.Write() == dmiv1.WriteOperation_WRITE_OPERATION_DELETE
	switch {
	case o.Name == "" || o.ID == "" || o.Datastore == "":
		return problem.Invalid("An operation is incomplete", "Each needs operation, operationId and datastore.")
	case !o.IsWrite() && !strings.EqualFold(o.Name, "read"):
		return problem.Invalid(o.Name+" is an invalid operation name", "Use read, create, update, patch or delete.")
	case o.Datastore == CachedDatastore:
		return problem.Invalid(o.Datastore+" datastore is not supported", "Use %s or %s.", dmi.Running, dmi.Operational)
	case !o.IsWrite():
		return nil
	case isDelete && len(o.Data) > 0:
		return problem.Invalid("A delete takes no data", "It removes all of its resourceIdentifier.")
	case !isDelete && len(o.Data) == 0:
		return problem.Invalid("An operation is incomplete", "A create, update or patch needs data.")
	}
	return nil
}
