package rest

import (
	"fmt"

	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// maxReferenceBytes is far above any handle's reference, and bounds the result that names an unknown one.
const maxReferenceBytes = 16 << 10

type batchOperation struct {
	Name       text       `json:"operation"`
	ID         text       `json:"operationId"`
	Datastore  text       `json:"datastore"`
	Identifier text       `json:"resourceIdentifier"`
	Options    text       `json:"options"`
	Targets    list[text] `json:"targetIds"`
}

// parseBatch returns a batch's operations, all valid, or the first fault.
func parseBatch(body []byte, maxTargets int) ([]operation.Operation, error) {
	var batch struct {
		Operations *list[batchOperation] `json:"operations"`
	}
	if err := decodeBody(body, &batch); err != nil {
		return nil, err
	}
	if batch.Operations == nil {
		return nil, unreadable("It has no operations.")
	}
	var operations []operation.Operation
	targets := 0
	err := batch.Operations.each("operations", func(written batchOperation) error {
		if len(operations) == maxTargets {
			return problem.TooLarge("Request has too many operations", "NCMP_MAX_TARGETS is %d, and bounds operations too.", maxTargets)
		}
		o := operation.Operation{
			Name: string(written.Name), ID: string(written.ID),
			Datastore: string(written.Datastore), Identifier: string(written.Identifier), Options: string(written.Options),
		}
		if err := o.ValidateInBatch(); err != nil {
			return err
		}
		err := written.Targets.each("targetIds", func(reference text) error {
			if targets++; targets > maxTargets {
				return problem.TooLarge(fmt.Sprintf("Operation '%s' affects too many cm handles", o.ID),
					"A request takes at most %d targets in all (NCMP_MAX_TARGETS).", maxTargets)
			}
			if len(reference) > maxReferenceBytes {
				return problem.TooLarge(fmt.Sprintf("Operation '%s' has a target that is too long", o.ID), "Each takes at most %d bytes.", maxReferenceBytes)
			}
			o.Targets = append(o.Targets, string(reference))
			return nil
		})
		operations = append(operations, o)
		return err
	})
	return operations, err
}
